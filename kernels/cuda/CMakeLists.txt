file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cu)
target_sources(pencil_kernels PRIVATE ${sources})
include(expression/embed.cmake)

# The static runtime loads the driver only when asked, so the program starts where there is none.
target_link_libraries(pencil_kernels PRIVATE CUDA::cudart_static)

# NVIDIA's HPC SDK keeps cuFFT apart, in a tree math_libs/VERSION beside cuda/VERSION.
string(REGEX REPLACE "/cuda/([0-9.]+)/.*" "/math_libs/\\1" math_libs ${CUDAToolkit_LIBRARY_DIR})
find_path(CUFFT_FOLDER libcufft.so HINTS ${CUDAToolkit_LIBRARY_DIR} ${math_libs}/lib64 NO_DEFAULT_PATH)
if(CUFFT_FOLDER STREQUAL "${math_libs}/lib64")
  target_include_directories(pencil_kernels SYSTEM PRIVATE ${math_libs}/include)
endif()

# NVRTC and cuFFT are looked for there when they are not on the library path.
target_compile_definitions(pencil_kernels PRIVATE PENCIL_CUDA_FOLDER="${CUDAToolkit_LIBRARY_DIR}"
  PENCIL_CUFFT_FOLDER="$<IF:$<BOOL:${CUFFT_FOLDER}>,${CUFFT_FOLDER},${CUDAToolkit_LIBRARY_DIR}>")

# Without exceptions, nothing here needs the C++ library.
target_compile_options(pencil_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-fno-exceptions,-fno-threadsafe-statics>")
if(PENCIL_WERROR)
  target_compile_options(pencil_kernels PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
