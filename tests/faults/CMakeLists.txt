add_executable(pencild_faulty ${PROJECT_SOURCE_DIR}/server/main.c failing_allocations.c)
target_link_libraries(pencild_faulty PRIVATE pencil_server)
foreach(call malloc calloc realloc reallocarray aligned_alloc strdup strndup memfd_create ftruncate
        fallocate mmap json_set_alloc_funcs)
  target_link_options(pencild_faulty PRIVATE LINKER:--wrap=${call})
endforeach()
if(NOT PENCIL_SANITIZE)
  target_link_options(pencild_faulty PRIVATE -fsanitize=leak)
endif()
if(NOT PENCIL_SANITIZE OR PENCIL_SANITIZE MATCHES "address|leak")
  target_link_libraries(pencild_faulty PRIVATE sanitized_mpi)
endif()

add_pytest(faults faults faults -m "not extra")
add_pytest(faults_extra faults extra -m extra)
set_tests_properties(faults PROPERTIES COST 1000)

if(PENCIL_HAS_CUDA AND NCCL_INCLUDE_DIR)
  add_library(failing_nccl MODULE failing_nccl.c)
  set_target_properties(failing_nccl PROPERTIES OUTPUT_NAME nccl SUFFIX .so.2
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/failing-nccl)
  target_include_directories(failing_nccl SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(failing_nccl PRIVATE CUDA::cudart_static)
endif()
