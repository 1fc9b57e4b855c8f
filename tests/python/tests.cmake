# Each file is one test of the package in the build folder. scripts/check-wheel runs them on the wheel.
file(GLOB package_tests CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/test_*.py)
if(TL_PYTHON AND NOT TL_SANITIZE) # a sanitizer's run-time library cannot be loaded late
  foreach(file ${package_tests})
    string(REGEX REPLACE ".*/test_(.*)\\.py" "python_\\1" name ${file})
    add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -B -m pytest -q -p no:cacheprovider ${file})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
                         "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
  endforeach()
endif()
