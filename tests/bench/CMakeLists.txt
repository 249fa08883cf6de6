# Benchmarks are built with the tests, so that they keep compiling, but CTest does not run them.
if(PENCIL_HAS_CUDA)
  foreach(program cudecomp_bench cudecomp_calls)
    add_executable(${program} ${program}.c)
    target_link_libraries(${program} cudecomp CUDA::cudart_static)
  endforeach()
endif()

add_executable(plan_bench plan_bench.c)
target_link_libraries(plan_bench pencil_engine)

pkg_check_modules(BARE_HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)
add_executable(bare_http bare_http.c)
target_link_libraries(bare_http PkgConfig::BARE_HTTP)

find_library(FFTW_MPI fftw3_mpi)
find_path(FFTW_HEADER fftw3.h)
if(FFTW_MPI AND FFTW_HEADER)
  add_executable(fftw_transpose fftw_transpose.c)
  target_link_libraries(fftw_transpose fftw3_mpi fftw3f_mpi fftw3 fftw3f MPI::MPI_C)
  add_executable(fftw_fft fftw_fft.c)
  target_link_libraries(fftw_fft fftw3_mpi fftw3 MPI::MPI_C)
endif()
