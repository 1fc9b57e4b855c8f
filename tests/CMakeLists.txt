file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.c)
add_library(tl_harness STATIC ${harness_sources})
target_link_libraries(tl_harness PUBLIC tl_core ${CUNIT_LIBRARY})

# Each FOLDER/test_NAME.c is the program test_FOLDER_NAME, run from the project's root.
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source ${test_sources})
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE tl_harness)
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# All the headers in one file, which compiles only if no two types or functions share a name.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ../support/*.h ../ranks/*.h ../ir/*.h ../frontend/*.h ../optimizer/*.h ../backends/*.h
     ../driver/*.h ../verify/*.h ../results/*.h ../bench/*.h ../api/*.h ../cli/*.h)
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"")
list(JOIN headers "\n" includes)
file(CONFIGURE OUTPUT all_headers.c CONTENT "${includes}\n")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c)
target_link_libraries(all_headers PRIVATE tl_core)

# The system's Python, since that is the one that has python3-jsonschema.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
function(add_python_test name script)
  add_test(NAME ${name} COMMAND ${SYSTEM_PYTHON} -B ${script} $<TARGET_FILE:tlbench>)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/harness)
endfunction()

# A folder whose tests need more than that says so in its own tests.cmake.
file(GLOB additions CONFIGURE_DEPENDS */tests.cmake)
foreach(addition ${additions})
  include(${addition})
endforeach()
