# As in a build without Open MPI.
target_sources(test_ranks_absent PRIVATE ${PROJECT_SOURCE_DIR}/ranks/open_mpi.c)

target_link_libraries(test_ranks_devices PRIVATE tl_cuda_double)

find_program(MPIRUN NAMES mpirun.openmpi mpirun)
if(MPI_FOUND AND MPIRUN)
  add_library(faulty_blas MODULE ${CMAKE_CURRENT_LIST_DIR}/faulty_blas.c)
  target_link_libraries(faulty_blas PRIVATE tl_dependencies)
  add_python_test(ranks_commands ${CMAKE_CURRENT_LIST_DIR}/test_commands.py)
  set_property(TEST ranks_commands APPEND PROPERTY ENVIRONMENT
               MPIRUN=${MPIRUN} FAULTY_BLAS=$<TARGET_FILE:faulty_blas>)
endif()
