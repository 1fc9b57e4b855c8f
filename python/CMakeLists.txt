# The extension, and with links to the sources a package that works from the build folder.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tlbench)
file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(tl_python MODULE ${native_sources})
target_include_directories(tl_python PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(tl_python PRIVATE Py_LIMITED_API=0x030B0000)
target_compile_options(tl_python PRIVATE -Wno-pedantic) # Python keeps functions in `void *` slots
target_link_libraries(tl_python PRIVATE tl_library Python::Module)
set_target_properties(tl_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tlbench tlbench/*.py)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tlbench/${module} ${package}/${module} SYMBOLIC)
endforeach()
