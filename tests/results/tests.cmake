add_python_test(results_commands ${CMAKE_CURRENT_LIST_DIR}/test_commands.py)
