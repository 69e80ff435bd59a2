if(TARGET troupe_workloads)
  add_test(NAME benchmarks.results
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/results.sh ${PROJECT_SOURCE_DIR}/docs/workloads.md ${PROJECT_BINARY_DIR}/bin)
endif()

add_test(NAME benchmarks.agreement COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/agreement_test.py)
set_tests_properties(benchmarks.agreement PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/benchmarks)
