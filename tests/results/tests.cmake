# The system's Python, since that is the one that has python3-jsonschema.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME results_commands
         COMMAND ${SYSTEM_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/test_commands.py ${PROJECT_BINARY_DIR}/tlbench)
