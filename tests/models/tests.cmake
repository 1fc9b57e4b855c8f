foreach(name complex examples programs)
  add_python_test(models_${name} ${CMAKE_CURRENT_LIST_DIR}/test_${name}.py)
endforeach()
