add_server_tests(batch archive_test.cpp command_test.cpp csv_test.cpp insert_test.cpp
  statements_test.cpp table_test.cpp LABEL servers LINK Boost::json)
target_compile_definitions(xatm_batch_tests PRIVATE XATM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
repeat_with_hosted_log(xatm_batch_tests servers "*Archive.Killed*:*Rejects*:*AUsedKey*")
