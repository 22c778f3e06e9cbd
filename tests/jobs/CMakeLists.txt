add_executable(xatm_batch_job job/main.cpp ../support/job/log_fault.cpp)
target_include_directories(xatm_batch_job PRIVATE ..)
target_link_libraries(xatm_batch_job PRIVATE xatm::xatm fmt::fmt)
set_target_properties(xatm_batch_job PROPERTIES ENABLE_EXPORTS ON) # liblmdb must find its pwrite.

add_executable(xatm_jobs_tests batch_test.cpp blame_test.cpp bulk_test.cpp callback_test.cpp
  kill_test.cpp once_test.cpp preflight_test.cpp waiting_test.cpp)
target_link_libraries(xatm_jobs_tests PRIVATE xatm_test_support GTest::gtest_main)
target_compile_definitions(xatm_jobs_tests PRIVATE XATM_BATCH_JOB="$<TARGET_FILE:xatm_batch_job>")
add_dependencies(xatm_jobs_tests xatm_batch_job)
gtest_discover_tests(xatm_jobs_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  PROPERTIES LABELS servers ${borrows_databases})
repeat_with_hosted_log(xatm_jobs_tests servers
  "*OfTwoCopiesAtOnce/TwoDatabases:*OneOfManyProcessesWins/TwoDatabases:Deadlock.BetweenProcesses*")
