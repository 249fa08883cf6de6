add_test(NAME fortran_cuda_branch COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cuda_branch/check)
set_tests_properties(fortran_cuda_branch PROPERTIES LABELS extra SKIP_RETURN_CODE 77 TIMEOUT 300)

if(NOT PENCIL_HAS_FORTRAN)
  return()
endif()
find_package(MPI REQUIRED COMPONENTS C Fortran)
pkg_check_modules(RECORDED REQUIRED IMPORTED_TARGET jansson zlib)

add_library(fortran_test_c_side OBJECT c_side.c)
target_link_libraries(fortran_test_c_side PRIVATE cudecomp PkgConfig::RECORDED)

add_executable(test_fortran test_fortran.f90 support.f90 pencils.f90 vocabulary.f90 descriptors.f90
               movements.f90 recorded.f90 pencil_module.f90)
target_link_libraries(test_fortran fortran_test_c_side library_test_support cudecomp_fort pencil_fort
                      MPI::MPI_Fortran)
set_target_properties(test_fortran PROPERTIES LINKER_LANGUAGE Fortran)
add_executable(projection ${PROJECT_SOURCE_DIR}/docs/examples/projection.f90)
target_link_libraries(projection pencil_fort MPI::MPI_Fortran)
if(PENCIL_SANITIZE MATCHES "address|leak")
  target_sources(test_fortran PRIVATE $<TARGET_OBJECTS:sanitized_mpi>)
  target_sources(projection PRIVATE $<TARGET_OBJECTS:sanitized_mpi>)
endif()

if(PENCIL_SANITIZE) # it passes other compilers' true values on purpose
  set_source_files_properties(pencil_module.f90 PROPERTIES COMPILE_OPTIONS -fno-sanitize=bool)
endif()

foreach(ranks 1 4 6)
  add_mpi_test(fortran_${ranks} fortran ${ranks} test_fortran)
endforeach()
add_mpi_test(fortran_projection fortran 4 projection)
add_mpi_test(fortran_recorded_8 fortran 8 test_fortran recorded_cases_match)
add_mpi_test(fortran_cuda gpu 4 test_fortran --cuda)
