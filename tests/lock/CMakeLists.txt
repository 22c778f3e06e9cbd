if(NOT TARGET xatm_lock)
  return()
endif()

add_executable(xatm_lock_tests
  command_test.cpp fault_test.cpp fence_test.cpp input_test.cpp lock_test.cpp one_holder_test.cpp)
target_link_libraries(xatm_lock_tests PRIVATE
  xatm::lock xatm_internal xatm_test_support Boost::json GTest::gtest_main)
target_compile_definitions(xatm_lock_tests PRIVATE
  XATM_SANDBOX_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/sandbox"
  XATM_COMMAND="$<TARGET_FILE:xatm_cli>")

gtest_discover_tests(xatm_lock_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_FILTER "-FenceRestart.*" PROPERTIES LABELS lock RESOURCE_LOCK lock_servers)
gtest_discover_tests(xatm_lock_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_FILTER "FenceRestart.*" PROPERTIES LABELS lock ${borrows_databases})
