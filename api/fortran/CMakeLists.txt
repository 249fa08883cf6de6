# Under a name of its own, as libcudecomp is.
add_library(cudecomp_fort SHARED cudecomp.F90)
set_target_properties(cudecomp_fort PROPERTIES OUTPUT_NAME cudecomp_fort-pencil
  VERSION ${PROJECT_VERSION} SOVERSION 0 Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(cudecomp_fort INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(cudecomp_fort PRIVATE cudecomp)
target_compile_options(cudecomp_fort PUBLIC $<$<COMPILE_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
target_link_options(cudecomp_fort PUBLIC $<$<LINK_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
