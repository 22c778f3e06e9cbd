add_server_tests(operator
  failover_test.cpp fixture.cpp intervention_test.cpp live_test.cpp log_test.cpp mix_ups.cpp
  parked_test.cpp standby.cpp status_test.cpp trust_test.cpp
  LABEL servers LINK xatm_internal Boost::json)
target_compile_definitions(xatm_operator_tests PRIVATE XATM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
