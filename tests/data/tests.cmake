add_python_test(data_files ${CMAKE_CURRENT_LIST_DIR}/test_files.py)
add_python_test(data_results ${CMAKE_CURRENT_LIST_DIR}/test_results.py)
