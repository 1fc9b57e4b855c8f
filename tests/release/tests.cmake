set(release ${CMAKE_CURRENT_LIST_DIR}/0.1.0)

add_library(tl_current_layout OBJECT ${CMAKE_CURRENT_LIST_DIR}/layout.c)
target_include_directories(tl_current_layout PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tl_current_layout PRIVATE LAYOUT=current_layout)

# Here "tlbench/tlbench.h" is the release's.
target_sources(test_release_header PRIVATE ${CMAKE_CURRENT_LIST_DIR}/layout.c)
target_include_directories(test_release_header BEFORE PRIVATE ${release})
target_compile_definitions(test_release_header PRIVATE LAYOUT=released_layout)
target_link_libraries(test_release_header PRIVATE tl_current_layout tl_library)

add_python_test(release_command ${CMAKE_CURRENT_LIST_DIR}/test_command.py)
