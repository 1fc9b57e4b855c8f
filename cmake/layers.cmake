# A library for each layer, and the layers that it may use.

# The layer is also linked with nothing but those below it, so a call upwards fails the build.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(tl_${name} OBJECT ${sources})
  target_include_directories(tl_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tl_${name} PUBLIC tl_dependencies)

  set(reach tl_${name})
  foreach(lower ${ARGN})
    list(APPEND reach ${${lower}_reach})
  endforeach()
  list(REMOVE_DUPLICATES reach)
  set(${name}_reach ${reach} PARENT_SCOPE)

  # A sanitizer's run-time library is left for the executable to bring.
  if(NOT TL_SANITIZE)
    add_library(tl_${name}_alone MODULE)
    target_link_libraries(tl_${name}_alone PRIVATE ${reach})
    target_link_options(tl_${name}_alone PRIVATE LINKER:--no-undefined)
    set_target_properties(tl_${name}_alone PROPERTIES LIBRARY_OUTPUT_DIRECTORY layers)
  endif()
endfunction()

add_layer(support)
add_layer(ranks support)
add_layer(ir support)
add_layer(frontend ir)
add_layer(optimizer ir ranks)
add_layer(backends optimizer)
add_layer(driver frontend backends)
add_layer(verify driver)
add_layer(results verify)
add_layer(bench results)

if(MPI_FOUND)
  target_include_directories(tl_ranks SYSTEM PRIVATE ${MPI_INCLUDE_DIRS})
  target_compile_definitions(tl_ranks PRIVATE TL_HAS_MPI)
endif()

# All of them, for the command, the C API and the tests.
add_library(tl_core STATIC)
target_link_libraries(tl_core PUBLIC ${bench_reach})
