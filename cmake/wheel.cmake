# What `pip install` puts beside the Python sources: the extension, the library and the command.
# LLVM and OpenBLAS are inside the library and hidden, so they cannot meet another copy in a process.
# They are large, so the command's code is in there too, and the executable only calls it.
set(wheel_sources ${PROJECT_SOURCE_DIR}/packaging/wheel)
add_library(tl_wheel_main OBJECT cli/main.c)
target_link_libraries(tl_wheel_main PRIVATE tl_core)
target_compile_definitions(tl_wheel_main PRIVATE main=tl_command_main)
target_compile_options(tl_wheel_main PRIVATE -include ${wheel_sources}/command.h)

target_sources(tl_library PRIVATE ${wheel_sources}/stand_ins.c)
target_link_libraries(tl_library PRIVATE tl_wheel_main tl_cli)
target_link_options(tl_library PRIVATE LINKER:--no-undefined,--gc-sections,-Bsymbolic
                    LINKER:--wrap=openblas_num_threads_env
                    LINKER:--wrap=stdin,--wrap=stdout,--wrap=stderr,--wrap=program_invocation_name)
# A name of its own, or the loader would take an installed libtlbench in its place.
set_target_properties(tl_library PROPERTIES OUTPUT_NAME tlbench-python)

add_executable(tl_wheel_command ${wheel_sources}/command.c cli/startup.c)
target_include_directories(tl_wheel_command PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tl_wheel_command PRIVATE tl_library)
set_target_properties(tl_wheel_command PROPERTIES OUTPUT_NAME tlbench-command)

set_target_properties(tl_python tl_wheel_command PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS tl_python tl_library tl_wheel_command DESTINATION tlbench)
install(DIRECTORY include DESTINATION tlbench)
add_custom_target(tl_wheel DEPENDS tl_python tl_wheel_command)

# The licences of the libraries inside ask for their notices to go with them.
foreach(package ${found_packages})
  install(CODE "file(REAL_PATH /usr/share/doc/${package}/copyright notice)
                file(INSTALL \${notice} DESTINATION \${CMAKE_INSTALL_PREFIX}/tlbench/licences
                     RENAME ${package} OPTIONAL)")
endforeach()
