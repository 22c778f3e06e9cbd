add_executable(xatm_operator_tests
  failover_test.cpp fixture.cpp intervention_test.cpp log_test.cpp mix_ups.cpp parked_test.cpp
  standby.cpp status_test.cpp trust_test.cpp)
target_compile_definitions(xatm_operator_tests PRIVATE XATM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(xatm_operator_tests PRIVATE
  xatm_test_support xatm_internal Boost::json GTest::gtest_main)
gtest_discover_tests(xatm_operator_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  PROPERTIES LABELS servers ${borrows_databases})
