add_flex_tests(runs
  barrier_test.cpp crash_test.cpp input_test.cpp outage_test.cpp
  own_statements_test.cpp reconciler_test.cpp saga_test.cpp tcc_test.cpp)
target_link_libraries(xatm_flex_runs_tests PRIVATE xatm_internal)
add_crash_job(runs job.cpp)
