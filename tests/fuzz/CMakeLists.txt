# Built with clang and -DPENCIL_SANITIZE=fuzzer-no-link,address,undefined.
if(NOT PENCIL_SANITIZE MATCHES fuzzer-no-link)
  return()
endif()

foreach(target request npy expression)
  add_executable(fuzz_${target} ${target}.c)
  target_link_libraries(fuzz_${target} PRIVATE pencil_server pencil_kernels)
  target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_${target}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${target} -seed=1
                   -max_total_time=8)
  set_tests_properties(fuzz_${target} PROPERTIES LABELS fuzz)
endforeach()
