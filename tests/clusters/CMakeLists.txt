# Builds of pencild and of a library's user in which stand-ins play what a cluster would have.
add_library(stand_ins OBJECT stand_in_gpus.c stand_in_mpi.c)
target_link_libraries(stand_ins PRIVATE pencil_kernels MPI::MPI_C)
foreach(call cuda_device_count cuda_device_open dlsym MPI_Isend MPI_Comm_free)
  target_link_options(stand_ins INTERFACE LINKER:--wrap=${call})
endforeach()

add_executable(pencild_stand_in ${PROJECT_SOURCE_DIR}/server/main.c)
target_link_libraries(pencild_stand_in PRIVATE stand_ins pencil_server)
add_executable(test_contexts test_contexts.c)
target_include_directories(test_contexts PRIVATE ../library)
target_link_libraries(test_contexts PRIVATE stand_ins library_test_support pencil_engine)
if(PENCIL_SANITIZE MATCHES "address|leak")
  target_link_libraries(pencild_stand_in PRIVATE sanitized_mpi)
  target_link_libraries(test_contexts PRIVATE sanitized_mpi)
endif()

function(add_stand_in_library name file)
  add_library(stand_in_${name} MODULE stand_in_${name}.c)
  set_target_properties(stand_in_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins)
  add_dependencies(pencild_stand_in stand_in_${name})
endfunction()
if(PENCIL_HAS_CUDA AND NCCL_INCLUDE_DIR)
  add_stand_in_library(nccl libnccl.so.2)
  target_include_directories(stand_in_nccl SYSTEM PRIVATE ${NCCL_INCLUDE_DIR}
                             ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(PENCIL_HAS_CUDA AND NVSHMEM_INCLUDE_DIR)
  add_stand_in_library(nvshmem libnvshmem_host.so.3)
endif()

add_pytest(clusters clusters clusters -m "not extra")
add_pytest(clusters_extra clusters extra -m extra)
add_mpi_test(library_contexts library 4 test_contexts)
add_mpi_test(library_contexts_cuda gpu 4 test_contexts --cuda)

# Each of these has a build of its own, which it makes when it runs.
foreach(port mpich aarch64)
  add_test(NAME ${port} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${port} ${PROJECT_BINARY_DIR}/${port})
  set_tests_properties(${port} PROPERTIES LABELS extra SKIP_RETURN_CODE 77 TIMEOUT 3600
                       COST 2000)
endforeach()
