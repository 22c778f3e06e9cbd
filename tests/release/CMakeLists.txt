if(NOT TARGET xatm_flex OR NOT TARGET xatm_lock)
  return()
endif()

# It sees only what a user's program does.
add_executable(xatm_release_program
  api/batches.cpp api/core.cpp api/drivers.cpp api/flex.cpp api/lock.cpp api/main.cpp
  api/c_types.cpp api/own_broker.cpp api/resources.cpp api/rows.cpp api/services.cpp)
target_link_libraries(xatm_release_program PRIVATE xatm::flex xatm::lock)

add_executable(xatm_release_tests
  log_dump.cpp sample.cpp lock_test.cpp log_test.cpp messages_test.cpp runs_test.cpp
  surface_test.cpp batches_test.cpp services_test.cpp capture_test.cpp)
target_link_libraries(xatm_release_tests PRIVATE
  xatm::flex xatm::lock xatm_internal xatm_test_support Boost::json GTest::gtest_main)
target_compile_definitions(xatm_release_tests PRIVATE
  XATM_RELEASE_DIR="${CMAKE_CURRENT_SOURCE_DIR}"
  XATM_RELEASE_PROGRAM="$<TARGET_FILE:xatm_release_program>"
  XATM_SANDBOX_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/sandbox"
  XATM_COMMAND="$<TARGET_FILE:xatm_cli>")
add_dependencies(xatm_release_tests xatm_release_program)

gtest_discover_tests(xatm_release_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_FILTER "-*LockSample.*" PROPERTIES LABELS servers ${borrows_databases})
gtest_discover_tests(xatm_release_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_FILTER "*LockSample.*" PROPERTIES LABELS lock RESOURCE_LOCK lock_servers)
