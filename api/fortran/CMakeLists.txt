# The first is under a name of its own, as libcudecomp is.
add_library(cudecomp_fort SHARED cudecomp.F90)
set_target_properties(cudecomp_fort PROPERTIES OUTPUT_NAME cudecomp_fort-pencil SOVERSION 0)
add_library(pencil_fort SHARED pencil.F90)
set_target_properties(pencil_fort PROPERTIES
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

foreach(name cudecomp pencil)
  set_target_properties(${name}_fort PROPERTIES VERSION ${PROJECT_VERSION}
    Fortran_MODULE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${name}_fort INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name}_fort PRIVATE ${name})
  target_compile_options(${name}_fort PUBLIC $<$<COMPILE_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
  target_link_options(${name}_fort PUBLIC $<$<LINK_LANG_AND_ID:Fortran,NVHPC>:-cuda>)
endforeach()
