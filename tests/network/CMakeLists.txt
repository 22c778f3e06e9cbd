add_server_tests(network deadline_test.cpp limit_test.cpp)

# One test to CTest, since its servers are started in a network namespace of their own.
add_executable(xatm_remote_tests remote_database_test.cpp)
target_link_libraries(xatm_remote_tests PRIVATE xatm_test_support GTest::gtest_main)
if(TARGET xatm_flex AND TARGET xatm_lock)
  target_sources(xatm_remote_tests PRIVATE remote_redis_etcd_test.cpp)
  target_link_libraries(xatm_remote_tests PRIVATE xatm::flex)
  target_compile_definitions(xatm_remote_tests PRIVATE
    XATM_SANDBOX_SCRIPT="${PROJECT_SOURCE_DIR}/scripts/sandbox")
endif()
add_test(NAME AnotherHost
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/isolated" "$<TARGET_FILE:xatm_remote_tests>")
set_tests_properties(AnotherHost PROPERTIES LABELS network ${borrows_databases} TIMEOUT 600)
