# What the job's SQL and the servers' settings can do to a result.
add_server_tests(sql
  differential_test.cpp ending_test.cpp pooler_test.cpp repetition_test.cpp session_test.cpp
  settings_test.cpp stall_test.cpp tables_test.cpp types_test.cpp zone_test.cpp)
repeat_with_hosted_log(xatm_sql_tests sql "*OwnStatements*:*InsideAVote*:*Setting.*Commit*-*ReadOnly*")
