add_test(NAME packaging_manual
         COMMAND ${CMAKE_CURRENT_LIST_DIR}/manual.sh $<TARGET_FILE:tlbench> ${PROJECT_BINARY_DIR}/packaging)
