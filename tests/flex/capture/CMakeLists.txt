add_flex_tests(capture lost_reply_test.cpp schema_test.cpp upgrade_test.cpp values_test.cpp)
target_link_libraries(xatm_flex_capture_tests PRIVATE Boost::json)
