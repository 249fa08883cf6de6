cmake_minimum_required(VERSION 3.22)
project(pencil_examples C)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

find_package(pencil REQUIRED)

add_executable(with_pencil with_pencil.c)
target_link_libraries(with_pencil pencil::pencil)

add_executable(with_cudecomp with_cudecomp.c)
target_link_libraries(with_cudecomp pencil::cudecomp)

if(CMAKE_Fortran_COMPILER)
  add_executable(with_cudecomp_fortran with_cudecomp.f90)
  target_link_libraries(with_cudecomp_fortran pencil::cudecomp_fort)

  add_executable(projection projection.f90)
  target_link_libraries(projection pencil::pencil_fort)
endif()
