pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Each folder is one program.
function(add_unit_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_executable(test_${folder} unit.c ${sources})
  target_include_directories(test_${folder} PRIVATE . ${PROJECT_SOURCE_DIR}/kernels)
  target_link_libraries(test_${folder} PRIVATE pencil_kernels PkgConfig::cmocka)
  add_test(NAME unit_${folder} COMMAND test_${folder})
  set_tests_properties(unit_${folder} PROPERTIES LABELS unit TIMEOUT 600)
endfunction()

add_unit_test(api)
add_unit_test(device)
add_unit_test(host)
if(PENCIL_HAS_CUDA)
  add_unit_test(nvrtc)
endif()

add_test(NAME unit_device_cuda COMMAND test_device cuda)
set_tests_properties(unit_device_cuda PROPERTIES LABELS "unit;gpu" TIMEOUT 600 SKIP_RETURN_CODE 77)
