# Programs that use the two libraries through their public headers, on several ranks.
pkg_check_modules(RECORDED REQUIRED IMPORTED_TARGET jansson zlib)

add_library(library_test_support STATIC support.c)
target_link_libraries(library_test_support PUBLIC MPI::MPI_C m ${CMAKE_DL_LIBS})
if(PENCIL_HAS_CUDA)
  target_compile_definitions(library_test_support PUBLIC PENCIL_HAS_CUDA)
  target_link_libraries(library_test_support PUBLIC CUDA::cudart_static)
endif()

add_executable(test_pencil test_pencil.c pencil_agreement.c pencil_expressions.c pencil_files.c
  pencil_movements.c pencil_resampling.c pencil_totals.c pencil_transforms.c pencil_walls.c
  pencil_waves.c)
target_link_libraries(test_pencil library_test_support pencil)
add_executable(test_cudecomp test_cudecomp.c cudecomp_leniency.c cudecomp_recorded.c
  cudecomp_refusals.c cudecomp_report.c)
target_link_libraries(test_cudecomp library_test_support cudecomp PkgConfig::RECORDED)
add_executable(test_repeats test_repeats.c counted_collectives.c)
target_link_libraries(test_repeats library_test_support pencil)
# These look inside, so they link the engine itself.
add_executable(test_own_memory test_own_memory.c own_memory.c)
add_executable(test_insides test_insides.c)
foreach(program test_own_memory test_insides)
  target_link_libraries(${program} library_test_support pencil_engine)
  if(PENCIL_SANITIZE MATCHES "address|leak")
    target_link_libraries(${program} sanitized_mpi)
  endif()
endforeach()

function(add_mpi_test name label ranks program)
  add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:${program}> ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "${PENCIL_MPI_TEST_ENV}")
endfunction()

add_mpi_test(library_pencil library 4 test_pencil)
add_mpi_test(library_cudecomp library 8 test_cudecomp)
add_mpi_test(library_report_at_exit library 2 test_cudecomp ends_without_finalizing)
set_tests_properties(library_report_at_exit PROPERTIES
                     PASS_REGULAR_EXPRESSION "TransposeXToY +double +3 ")
add_mpi_test(library_repeats library 4 test_repeats)
add_mpi_test(library_repeats_cuda gpu 4 test_repeats --cuda)
add_mpi_test(library_insides library 2 test_insides)
add_mpi_test(library_own_memory library 4 test_own_memory)
add_mpi_test(library_own_memory_cuda gpu 4 test_own_memory --cuda)
add_mpi_test(library_pencil_cuda gpu 4 test_pencil --cuda)
add_mpi_test(library_cudecomp_cuda gpu 8 test_cudecomp --cuda)

# Ranks that share a GPU would otherwise never use the events that ranks with a GPU each do.
foreach(program pencil cudecomp own_memory)
  add_mpi_test(library_${program}_events gpu 4 test_${program} --cuda)
  set_property(TEST library_${program}_events APPEND PROPERTY ENVIRONMENT PENCIL_FENCES=events)
endforeach()

# These count the whole GPU's free memory, which any other test would change.
set_tests_properties(library_own_memory_cuda library_own_memory_events PROPERTIES RUN_SERIAL ON)

# Under MPS, ranks that share a GPU use the flags that ranks with a GPU each do.
if(PENCIL_HAS_CUDA)
  add_executable(test_queued_calls test_queued_calls.cu)
  target_compile_definitions(test_queued_calls PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(test_queued_calls library_test_support cudecomp)
  set(MPIEXEC_EXECUTABLE ${CMAKE_CURRENT_SOURCE_DIR}/under_mps ${MPIEXEC_EXECUTABLE})
  foreach(program queued_calls repeats pencil cudecomp)
    add_mpi_test(library_${program}_flags gpu 4 test_${program} --cuda)
    set_tests_properties(library_${program}_flags PROPERTIES RUN_SERIAL ON)
  endforeach()
endif()
