add_executable(xatm_unit_tests
  config_test.cpp failover_test.cpp input_test.cpp jobs_test.cpp log_limits_test.cpp log_test.cpp
  protocol_test.cpp recovery_test.cpp)
target_link_libraries(xatm_unit_tests PRIVATE xatm_internal GTest::gtest_main)
gtest_discover_tests(xatm_unit_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS unit)
