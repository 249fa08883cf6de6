file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cu)
target_sources(pencil_kernels PRIVATE ${sources})
include(expression/embed.cmake)

# The static runtime loads the driver only when asked, so the program starts where there is none.
target_link_libraries(pencil_kernels PRIVATE CUDA::cudart_static)

# cuFFT and NVRTC are looked for there when they are not on the library path.
target_compile_definitions(pencil_kernels PRIVATE PENCIL_CUDA_FOLDER="${CUDAToolkit_LIBRARY_DIR}")

# Without exceptions, nothing here needs the C++ library.
target_compile_options(pencil_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-fno-exceptions,-fno-threadsafe-statics>")
if(PENCIL_WERROR)
  target_compile_options(pencil_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
