add_executable(xatm_flex_messages_job job.cpp)
target_include_directories(xatm_flex_messages_job PRIVATE ../..)
target_link_libraries(xatm_flex_messages_job PRIVATE xatm::flex)

add_flex_tests(messages consumer_test.cpp crash_test.cpp fixture.cpp half_test.cpp input_test.cpp
  loss_test.cpp outbox_test.cpp)
target_link_libraries(xatm_flex_messages_tests PRIVATE xatm_internal)
target_compile_definitions(xatm_flex_messages_tests PRIVATE
  XATM_MESSAGES_JOB="$<TARGET_FILE:xatm_flex_messages_job>")
add_dependencies(xatm_flex_messages_tests xatm_flex_messages_job)
