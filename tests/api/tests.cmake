foreach(name arrays comparison library locale look_ups relations threads)
  target_link_libraries(test_api_${name} PRIVATE tl_library)
endforeach()

target_link_libraries(test_api_cache PRIVATE tl_api)
add_dependencies(test_api_cache tlbench)

target_link_libraries(test_api_memory PRIVATE tl_api)
target_link_options(test_api_memory PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)

add_test(NAME api_exports COMMAND tests/api/exports.sh $<TARGET_FILE:tl_library>
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_test(NAME api_make_locale
         COMMAND localedef -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/de_DE)
set_tests_properties(api_make_locale PROPERTIES FIXTURES_SETUP comma_locale)
set_tests_properties(api_locale PROPERTIES FIXTURES_REQUIRED comma_locale
                     ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})

set(manual_page ${PROJECT_SOURCE_DIR}/docs/c-api.md)
add_custom_command(OUTPUT api_manual.c
                   COMMAND ${CMAKE_CURRENT_LIST_DIR}/manual_program.sh ${manual_page} api_manual.c
                   DEPENDS ${manual_page} ${CMAKE_CURRENT_LIST_DIR}/manual_program.sh)
add_executable(api_manual ${CMAKE_CURRENT_BINARY_DIR}/api_manual.c)
target_link_libraries(api_manual PRIVATE tl_library)
add_test(NAME api_manual COMMAND api_manual)

# No test leaves code in the user's cache, or finds any there. Those of the cache choose a folder.
function(keep_tests_out_of_the_cache)
  get_property(tests DIRECTORY PROPERTY TESTS)
  list(REMOVE_ITEM tests api_cache)
  set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT TLBENCH_CACHE_SIZE=0)
endfunction()
cmake_language(DEFER CALL keep_tests_out_of_the_cache)
