# The double stands behind dlopen, and sees each module on its way to PTX.
file(GLOB double_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/double/*.c)
add_library(tl_cuda_double OBJECT ${double_sources})
target_link_libraries(tl_cuda_double PUBLIC tl_core)
target_link_options(tl_cuda_double INTERFACE
                    LINKER:--wrap=dlopen,--wrap=dlsym,--wrap=dlclose,--wrap=tl_llvm_assembly)
target_sources(test_cuda_programs PRIVATE ${CMAKE_CURRENT_LIST_DIR}/random_layers.c)
target_link_libraries(test_cuda_driver PRIVATE tl_cuda_double)

set_tests_properties(cuda_ptx PROPERTIES SKIP_RETURN_CODE 77)

# These also run on the machine's own GPU.
foreach(name programs models)
  target_sources(test_cuda_${name} PRIVATE ${CMAKE_CURRENT_LIST_DIR}/on_gpu.c)
  target_link_libraries(test_cuda_${name} PRIVATE tl_cuda_double)
  add_test(NAME cuda_device_${name} COMMAND test_cuda_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(cuda_device_${name} PROPERTIES ENVIRONMENT TL_REAL_GPU=1 SKIP_RETURN_CODE 77)
endforeach()

# Compiling this is the test.
find_path(CUDA_INCLUDE cublasLt.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_INCLUDE)
  add_library(tl_cuda_prototypes OBJECT ${CMAKE_CURRENT_LIST_DIR}/prototypes.c)
  target_include_directories(tl_cuda_prototypes SYSTEM PRIVATE ${CUDA_INCLUDE})
  target_link_libraries(tl_cuda_prototypes PRIVATE tl_core)
endif()
