add_executable(xatm_cycles_job job.cpp ../torture/job/clerk.cpp)
target_link_libraries(xatm_cycles_job PRIVATE xatm_torture_common fmt::fmt)

add_executable(xatm_cycles checker.cpp checker_test.cpp cycles_test.cpp footprint.cpp trial.cpp)
target_link_libraries(xatm_cycles PRIVATE
  xatm_torture_common xatm_test_support Boost::headers GTest::gtest_main)
target_compile_definitions(xatm_cycles PRIVATE XATM_CYCLES_JOB="$<TARGET_FILE:xatm_cycles_job>")
add_dependencies(xatm_cycles xatm_cycles_job)
gtest_discover_tests(xatm_cycles DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  PROPERTIES LABELS crash ${borrows_databases})
