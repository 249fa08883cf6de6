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

# Those of a folder replace the real ones in a program that has it in its LD_LIBRARY_PATH.
function(add_stand_in_library name folder file)
  add_library(stand_in_${name} MODULE ${ARGN})
  set_target_properties(stand_in_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins/${folder})
endfunction()

# The engine's way to NCCL needs only headers, so a build without CUDA can take it too.
find_path(STAND_IN_NCCL_HEADERS nccl.h HINTS ${NCCL_INCLUDE_DIR} PATHS /usr/local/cuda/include)
find_path(STAND_IN_CUDA_HEADERS cuda_runtime.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
          PATHS /usr/local/cuda/include)
if(STAND_IN_NCCL_HEADERS AND STAND_IN_CUDA_HEADERS)
  add_library(nccl_transport OBJECT ${PROJECT_SOURCE_DIR}/worker/transport/nccl.c)
  target_compile_definitions(nccl_transport PRIVATE PENCIL_NCCL_FOLDER=NULL)
  target_include_directories(nccl_transport PRIVATE ${PROJECT_SOURCE_DIR}/worker)
  target_link_libraries(nccl_transport PRIVATE pencil_kernels MPI::MPI_C)
  target_link_libraries(pencild_stand_in PRIVATE nccl_transport)

  add_stand_in_library(nccl nccl libnccl.so.2 stand_in_nccl.c)
  add_dependencies(pencild_stand_in stand_in_nccl)
  foreach(target nccl_transport stand_in_nccl)
    target_include_directories(${target} SYSTEM PRIVATE ${STAND_IN_NCCL_HEADERS}
                               ${STAND_IN_CUDA_HEADERS})
  endforeach()

  # libpencil on stand-in GPUs. Ninja allows no second target with the real one's file name.
  add_stand_in_library(pencil pencil on-stand-ins.so
    "$<FILTER:$<TARGET_OBJECTS:pencil_engine>,EXCLUDE,/nccl(_absent)?\\.c>")
  target_link_libraries(stand_in_pencil PRIVATE nccl_transport stand_ins pencil_kernels MPI::MPI_C
    Threads::Threads)
  target_link_options(stand_in_pencil PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_in_exports.map)
  add_dependencies(stand_in_pencil pencil_engine stand_in_nccl)
  add_custom_command(TARGET stand_in_pencil POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
    on-stand-ins.so ${PROJECT_BINARY_DIR}/stand-ins/pencil/$<TARGET_SONAME_FILE_NAME:pencil>
    COMMAND ${CMAKE_COMMAND} -E create_symlink
    ../../pencil-hdf5 ${PROJECT_BINARY_DIR}/stand-ins/pencil/pencil-hdf5)
endif()
if(PENCIL_HAS_CUDA AND NVSHMEM_INCLUDE_DIR)
  add_stand_in_library(nvshmem nvshmem libnvshmem_host.so.3 stand_in_nvshmem.c)
  add_dependencies(pencild_stand_in stand_in_nvshmem)
endif()

add_pytest(clusters clusters clusters -m "not extra")
add_pytest(clusters_extra clusters extra -m extra)

# The libraries' own tests, on simulated nodes of two GPUs.
function(add_tests_on_several_gpus name ranks program)
  add_mpi_test(several_gpus_${name}_cuda gpu ${ranks} ${program} --several-gpus --cuda ${ARGN})
  if(TARGET stand_in_pencil)
    add_mpi_test(several_gpus_${name} clusters ${ranks} ${program} --several-gpus ${ARGN})
    set(folder ${PROJECT_BINARY_DIR}/stand-ins)
    set_tests_properties(several_gpus_${name} PROPERTIES ENVIRONMENT_MODIFICATION
      "LD_LIBRARY_PATH=path_list_prepend:${folder}/pencil:${folder}/nccl")
  endif()
endfunction()
add_tests_on_several_gpus(pencil 4 test_pencil)
add_tests_on_several_gpus(repeats 4 test_repeats)
add_tests_on_several_gpus(cudecomp 4 test_cudecomp)
add_tests_on_several_gpus(nccl 4 test_cudecomp recorded_cases_match_on_nccl)
if(PENCIL_HAS_FORTRAN)
  add_tests_on_several_gpus(fortran 4 test_fortran)
endif()

add_mpi_test(library_contexts library 4 test_contexts)
add_mpi_test(library_contexts_cuda gpu 4 test_contexts --cuda)

# Each of these has a build of its own, which it makes when it runs.
foreach(port mpich aarch64)
  add_test(NAME ${port} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${port} ${PROJECT_BINARY_DIR}/${port})
  set_tests_properties(${port} PROPERTIES LABELS extra SKIP_RETURN_CODE 77 TIMEOUT 3600
                       COST 2000)
endforeach()
