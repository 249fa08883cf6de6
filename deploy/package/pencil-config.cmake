# find_package(pencil) gives the targets pencil::pencil and pencil::cudecomp, and, in a project that
# has enabled Fortran, pencil::cudecomp_fort.
include(CMakeFindDependencyMacro)

if(CMAKE_C_COMPILER_LOADED)
  set(pencil_mpi_language C)
elseif(CMAKE_CXX_COMPILER_LOADED)
  set(pencil_mpi_language CXX)
else()
  set(pencil_mpi_language Fortran)
endif()
if(CMAKE_Fortran_COMPILER_LOADED AND NOT pencil_mpi_language STREQUAL "Fortran")
  find_dependency(MPI COMPONENTS ${pencil_mpi_language} OPTIONAL_COMPONENTS Fortran)
else()
  find_dependency(MPI COMPONENTS ${pencil_mpi_language})
endif()

if(NOT TARGET pencil::pencil)
  include(${CMAKE_CURRENT_LIST_DIR}/pencil-targets.cmake)
  foreach(pencil_target pencil::pencil pencil::cudecomp)
    target_link_libraries(${pencil_target} INTERFACE MPI::MPI_${pencil_mpi_language})
    # Otherwise mpi.h makes a C++ program need MPI's withdrawn C++ bindings.
    target_compile_definitions(${pencil_target} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  endforeach()
endif()

# A compiled module suits one compiler only, so the project that uses it compiles its own.
if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET pencil_cudecomp_fort)
  get_target_property(pencil_headers pencil::cudecomp INTERFACE_INCLUDE_DIRECTORIES)
  set(pencil_modules ${CMAKE_CURRENT_BINARY_DIR}/pencil_modules)
  add_library(pencil_cudecomp_fort STATIC EXCLUDE_FROM_ALL ${pencil_headers}/cudecomp.F90)
  set_target_properties(pencil_cudecomp_fort PROPERTIES POSITION_INDEPENDENT_CODE ON
                        Fortran_MODULE_DIRECTORY ${pencil_modules})
  target_include_directories(pencil_cudecomp_fort INTERFACE ${pencil_modules})
  # Linked only: the installed folder of headers may hold another compiler's module.
  target_link_libraries(pencil_cudecomp_fort INTERFACE $<LINK_ONLY:pencil::cudecomp>
                        $<TARGET_NAME_IF_EXISTS:MPI::MPI_Fortran>)
  target_compile_options(pencil_cudecomp_fort PUBLIC $<$<COMPILE_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
  target_link_options(pencil_cudecomp_fort INTERFACE $<$<LINK_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
  add_library(pencil::cudecomp_fort ALIAS pencil_cudecomp_fort)
endif()
