add_server_tests(jobs batch_test.cpp blame_test.cpp bulk_test.cpp callback_test.cpp
  kill_test.cpp once_test.cpp preflight_test.cpp sharing_test.cpp waiting_test.cpp LABEL servers)
add_job(xatm_batch_job xatm::xatm xatm_jobs_tests XATM_BATCH_JOB job/main.cpp)
repeat_with_hosted_log(xatm_jobs_tests servers
  "*OfTwoCopiesAtOnce/TwoDatabases:*OneOfManyProcessesWins/TwoDatabases:Deadlock.BetweenProcesses*:Sharing.*")
