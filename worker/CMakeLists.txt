file(GLOB sources CONFIGURE_DEPENDS *.c team/*.c memory/*.c movement/*.c objects/*.c script/*.c
  operations/*.c operations/*/*.c setup/*.c files/*.c)
add_library(pencil_engine OBJECT ${sources}
  transport/backends.c transport/mpi_a2a.c transport/mpi_p2p.c transport/sentry.c
  transport/nvshmem.c)
target_include_directories(pencil_engine PUBLIC .)
target_link_libraries(pencil_engine PUBLIC pencil_api pencil_kernels MPI::MPI_C Threads::Threads
  ${CMAKE_DL_LIBS})

# Adds the transport's source if its header is under <name>_ROOT, the CUDA toolkit or the system,
# and otherwise the file that reports it as absent. The library itself is loaded at run time.
function(add_optional_transport name header source absent_source)
  if(PENCIL_HAS_CUDA)
    find_path(${name}_INCLUDE_DIR ${header}
      HINTS ${${name}_ROOT} ENV ${name}_ROOT ENV ${name}_HOME ${CUDAToolkit_INCLUDE_DIRS}
      PATH_SUFFIXES include nvshmem_${CUDAToolkit_VERSION_MAJOR})
  endif()
  if(PENCIL_HAS_CUDA AND ${name}_INCLUDE_DIR)
    message(STATUS "${name}: ${${name}_INCLUDE_DIR}")
    cmake_path(GET ${name}_INCLUDE_DIR PARENT_PATH root)
    target_sources(pencil_engine PRIVATE ${source})
    target_include_directories(pencil_engine SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
    target_compile_definitions(pencil_engine PRIVATE PENCIL_${name}_FOLDER="${root}/lib")
  else()
    message(STATUS "Building without ${name}")
    target_sources(pencil_engine PRIVATE ${absent_source})
  endif()
endfunction()
add_optional_transport(NCCL nccl.h transport/nccl.c transport/nccl_absent.c)
add_optional_transport(NVSHMEM nvshmem_host.h transport/nvshmem_library.cu
  transport/nvshmem_absent.c)

if(PENCIL_HAS_CUDA)
  target_include_directories(pencil_engine SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(NVTX_INCLUDE_DIR)
    target_compile_definitions(pencil_engine PRIVATE PENCIL_HAS_NVTX)
  endif()
endif()

# The command loop. The server sees include/ and api/, and nothing of MPI or the engine.
file(GLOB sources CONFIGURE_DEPENDS commands/*.c)
add_library(pencil_worker STATIC ${sources})
target_include_directories(pencil_worker PUBLIC include)
target_link_libraries(pencil_worker PUBLIC pencil_api PRIVATE pencil_engine Threads::Threads)

# The only program that links libhdf5 and libnetcdf. files/hdf5_messages.h says why.
pkg_search_module(HDF5 IMPORTED_TARGET hdf5-serial>=1.10 hdf5>=1.10)
if(HDF5_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS hdf5/*.c)
  pkg_search_module(NETCDF IMPORTED_TARGET netcdf>=4.6)
  if(NETCDF_FOUND)
    list(FILTER sources EXCLUDE REGEX "netcdf_absent\\.c$")
  else()
    list(FILTER sources EXCLUDE REGEX "netcdf_file\\.c$")
    message(STATUS "Building without classic NetCDF: pkg-config finds no netcdf")
  endif()
  add_executable(pencil-hdf5 ${sources} files/data_file.c files/hdf5_messages.c files/path.c)
  target_include_directories(pencil-hdf5 PRIVATE .)
  find_library(HDF5_HL_LIBRARY hdf5_hl HINTS ${HDF5_LIBRARY_DIRS} REQUIRED) # dimension scales
  target_link_libraries(pencil-hdf5 PRIVATE pencil_api ${HDF5_HL_LIBRARY} PkgConfig::HDF5)
  target_link_libraries(pencil-hdf5 PRIVATE $<TARGET_NAME_IF_EXISTS:PkgConfig::NETCDF>)
  add_dependencies(pencil_worker pencil-hdf5)
else()
  message(STATUS "Building without HDF5: pkg-config finds no hdf5")
endif()

# Exports only what `map` lists: neither the engine's insides nor its copy of the CUDA runtime.
function(export_only target map soversion)
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map})
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map}
    VERSION ${PROJECT_VERSION} SOVERSION ${soversion})
endfunction()

add_library(pencil SHARED)
target_link_libraries(pencil PRIVATE pencil_engine PUBLIC $<BUILD_INTERFACE:MPI::MPI_C>)
target_include_directories(pencil PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include>)
# Its structs may grow with any release, so each has a soname of its own.
export_only(pencil exports.map ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# Under a name of its own, so that a program linked with NVIDIA's library never loads this one.
file(GLOB sources CONFIGURE_DEPENDS cudecomp/*.c)
add_library(cudecomp SHARED ${sources})
set_target_properties(cudecomp PROPERTIES OUTPUT_NAME cudecomp-pencil)
target_link_libraries(cudecomp PRIVATE pencil Threads::Threads PUBLIC $<BUILD_INTERFACE:MPI::MPI_C>)
target_include_directories(cudecomp
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include/cudecomp>)
export_only(cudecomp cudecomp/exports.map 0)
