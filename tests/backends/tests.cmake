# One test for each class of CPU, so that one which this machine cannot run shows as skipped.
add_executable(schedules backends/schedules.c)
target_link_libraries(schedules PRIVATE tl_harness)
foreach(name plans this_cpu sse avx2 avx512)
  add_test(NAME backends_schedules_${name} COMMAND schedules ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(backends_schedules_${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
