add_flex_tests(messages consumer_test.cpp crash_test.cpp fixture.cpp half_test.cpp input_test.cpp
  loss_test.cpp outbox_test.cpp status_test.cpp LINK xatm_internal)
add_job(xatm_flex_messages_job xatm::flex xatm_flex_messages_tests XATM_MESSAGES_JOB job.cpp)
