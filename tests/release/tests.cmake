# The same facts, about today's headers and about the release's.
set(current_headers ${PROJECT_SOURCE_DIR}/include)
set(released_headers ${CMAKE_CURRENT_LIST_DIR}/0.1.0)
foreach(age current released)
  add_library(tl_${age}_layout OBJECT ${CMAKE_CURRENT_LIST_DIR}/layout.c)
  target_include_directories(tl_${age}_layout PRIVATE ${${age}_headers} ${PROJECT_SOURCE_DIR})
  target_compile_definitions(tl_${age}_layout PRIVATE LAYOUT=${age}_layout)
endforeach()
target_link_libraries(test_release_header PRIVATE tl_current_layout tl_released_layout tl_library)

add_python_test(release_command ${CMAKE_CURRENT_LIST_DIR}/test_command.py)
