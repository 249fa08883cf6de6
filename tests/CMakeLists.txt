# Each test has a label, by which `tests/run -L` selects it. Exit status 77 means skipped.

set(PENCIL_MPI_TEST_ENV
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_plm_rsh_agent=false OMPI_MCA_pml=ob1
    OMPI_MCA_btl=self,vader)

# Any program that starts MPI under LeakSanitizer links this.
find_package(MPI REQUIRED COMPONENTS C)
add_library(sanitized_mpi OBJECT faults/sanitized_mpi.c)
target_link_libraries(sanitized_mpi PRIVATE MPI::MPI_C)

execute_process(COMMAND ${PROJECT_SOURCE_DIR}/deploy/setup --python
                OUTPUT_VARIABLE python OUTPUT_STRIP_TRAILING_WHITESPACE)

# Runs the pytest files in `folder` against this build. Further arguments go to pytest.
function(add_pytest name folder labels)
  add_test(NAME ${name}
           COMMAND ${pytest_wrapper} ${python} -m pytest -q ${PROJECT_SOURCE_DIR}/tests/${folder}
                   --build-dir=${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 1800)
endfunction()

foreach(folder unit library fortran faults clusters fuzz bench)
  add_subdirectory(${folder})
endforeach()

if(PENCIL_SANITIZE MATCHES "address|leak")
  foreach(program pencild test_pencil test_cudecomp test_repeats)
    target_sources(${program} PRIVATE $<TARGET_OBJECTS:sanitized_mpi>)
  endforeach()
endif()

# Sanitizers slow the ranks several times over, and most of all their start. One rank count and a
# few cases of each test reach the same code, and tests that start a service wait for --all.
set(chosen -m "not heavy and not extra")
if(PENCIL_SANITIZE)
  set(fewer_cases --ranks=4 --backends=direct,mpi_p2p_pl,mpi_a2a,mpi --sample=2)
  set(chosen -m "not heavy and not own_service" ${fewer_cases})
  add_pytest(http_own_services http extra -m "own_service and not heavy" ${fewer_cases})
endif()
foreach(subject engine expressions science service requests)
  add_pytest(http_${subject} http/${subject} http ${chosen})
endforeach()
if(PENCIL_SANITIZE MATCHES thread)
  add_pytest(http_threads http/service threads -m "not heavy" --sample=2
             -k "test_jobs or test_load or test_transfers or draining or share_a_directory")
endif()
set(engine ${PROJECT_SOURCE_DIR}/tests/http/engine)
set(others ${PROJECT_SOURCE_DIR}/tests/http/expressions ${PROJECT_SOURCE_DIR}/tests/http/science)
add_pytest(http_several_gpus http/engine several_gpus ${others} --several-gpus --ranks=4 --sample=1
           -m "not heavy and not own_service" --ignore=${engine}/test_thresholds.py)
add_pytest(http_several_gpus_thresholds http/engine/test_thresholds.py several_gpus --several-gpus
           --ranks=4 -m "not heavy")
add_pytest(http_several_gpus_all http/engine extra ${others} --several-gpus -m "not heavy")
add_pytest(http_several_gpus_cuda http/engine gpu ${others} --several-gpus --device=cuda --ranks=4
           -m "not heavy")
add_pytest(http_heavy http heavy -m "heavy and not extra")
add_pytest(http_extra http extra -m extra)
add_pytest(http_cuda http gpu --device=cuda -m "not extra")
set_tests_properties(http_heavy http_extra http_cuda PROPERTIES RESOURCE_LOCK memory)
add_pytest(python python python)
add_pytest(layout layout unit)
add_pytest(browser browser browser)
add_pytest(package package package -m "not extra")
add_pytest(package_from_clone package extra -m extra)
add_pytest(releases releases package -m "not extra")
add_pytest(releases_extra releases extra -m extra)
add_pytest(workflows deploy/test_workflows.py deploy)
set(pytest_wrapper ${CMAKE_CURRENT_SOURCE_DIR}/deploy/confined)
foreach(subject slurm two_hosts slow_parts container)
  add_pytest(${subject} deploy/test_${subject}.py extra)
endforeach()
set_tests_properties(two_hosts slow_parts PROPERTIES RUN_SERIAL ON)
set_tests_properties(container PROPERTIES TIMEOUT 7200 COST 3000)

# The longest start first, so that no core is left idle at the end.
set_tests_properties(http_service browser http_engine http_science PROPERTIES COST 1000)
