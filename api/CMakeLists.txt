file(GLOB sources CONFIGURE_DEPENDS base/*.c elements/*.c geometry/*.c arrays/*.c expression/*.c
  operations/*.c)
add_library(pencil_api STATIC ${sources})
target_include_directories(pencil_api PUBLIC . include)
target_compile_definitions(pencil_api PUBLIC PENCIL_VERSION="${PROJECT_VERSION}")
target_link_libraries(pencil_api PUBLIC m)

if(PENCIL_HAS_FORTRAN)
  add_subdirectory(fortran)
endif()
