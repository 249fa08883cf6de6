pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3>=3.24)

# Everything but main.c, so that fuzzers and test builds can link it.
file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c)
add_library(pencil_server STATIC ${sources})
target_include_directories(pencil_server PUBLIC .)
target_link_libraries(pencil_server
  PUBLIC pencil_worker pencil_api PkgConfig::JANSSON PkgConfig::MICROHTTPD Threads::Threads
  PRIVATE PkgConfig::SQLITE)

set(specification ${PROJECT_SOURCE_DIR}/api/openapi.yaml)
set_source_files_properties(routes/system.c PROPERTIES
  COMPILE_DEFINITIONS OPENAPI_PATH="${specification}"
  OBJECT_DEPENDS ${specification})

include(dashboard/embed.cmake)

add_executable(pencild main.c)
target_link_libraries(pencild PRIVATE pencil_server)
install(TARGETS pencild)
