# find_package(pencil) gives the targets pencil::pencil and pencil::cudecomp, and, in a project that
# has enabled Fortran, pencil::pencil_fort and pencil::cudecomp_fort.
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
function(pencil_add_fortran_module name subfolder)
  get_target_property(headers pencil::${name} INTERFACE_INCLUDE_DIRECTORIES)
  set(target pencil_${name}_fort)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/pencil_modules)
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${headers}/${subfolder}${name}.F90)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        Fortran_MODULE_DIRECTORY ${modules})
  target_include_directories(${target} INTERFACE ${modules})
  # Linked only: the installed folder of headers may hold another compiler's module.
  target_link_libraries(${target} INTERFACE $<LINK_ONLY:pencil::${name}>
                        $<TARGET_NAME_IF_EXISTS:MPI::MPI_Fortran>)
  target_compile_options(${target} PUBLIC $<$<COMPILE_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
  target_link_options(${target} INTERFACE $<$<LINK_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
  add_library(pencil::${name}_fort ALIAS ${target})
endfunction()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET pencil_cudecomp_fort)
  pencil_add_fortran_module(cudecomp "")
  pencil_add_fortran_module(pencil pencil-fort/)
endif()
