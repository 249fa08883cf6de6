file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS host/*.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Only these files may use the newer instructions, and they run only where those are found.
  file(GLOB_RECURSE avx2_sources CONFIGURE_DEPENDS host/avx2*.c)
  file(GLOB_RECURSE avx512_sources CONFIGURE_DEPENDS host/avx512*.c)
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS "-mavx512f;-mavx512bw")
else()
  list(FILTER host_sources EXCLUDE REGEX "/avx[^/]+\\.c$")
endif()
# Expressions and solves round as IEEE says after each step, so all sets of instructions agree.
# Like tiles, they use neither errno nor the exception flags.
file(GLOB unfused_sources host/expression/*.c host/banded/*.c)
set_property(SOURCE arithmetic/bins.c ${unfused_sources} APPEND PROPERTY COMPILE_OPTIONS
  -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd)
file(GLOB tile_sources CONFIGURE_DEPENDS host/passes/builds/*.c)
set_property(SOURCE ${tile_sources} APPEND PROPERTY COMPILE_OPTIONS
  -ffp-contract=fast -fno-math-errno -fno-trapping-math -fopenmp-simd)
file(GLOB_RECURSE shared_sources CONFIGURE_DEPENDS arithmetic/*.c)
add_library(pencil_kernels STATIC system/dynamic_library.c system/numa.c ${shared_sources}
  ${host_sources})
target_include_directories(pencil_kernels PUBLIC include PRIVATE .)
target_link_libraries(pencil_kernels PUBLIC pencil_api ${CMAKE_DL_LIBS})
# Kernels see the same memory as lanes of several widths.
target_compile_options(pencil_kernels PRIVATE $<$<COMPILE_LANGUAGE:C>:-fno-strict-aliasing>)
if(PENCIL_SANITIZE)
  target_compile_definitions(pencil_kernels PRIVATE PENCIL_SANITIZED)
endif()

if(PENCIL_HAS_CUDA)
  add_subdirectory(cuda)
else()
  target_sources(pencil_kernels PRIVATE system/without_cuda.c)
endif()
