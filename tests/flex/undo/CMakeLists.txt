add_flex_tests(undo
  crash_test.cpp enrolment_test.cpp fixture.cpp locks_test.cpp property_test.cpp runs_test.cpp
  schemas_test.cpp stray_writes_test.cpp values_test.cpp)
add_crash_job(undo job.cpp)
