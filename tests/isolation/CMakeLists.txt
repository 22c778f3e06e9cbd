add_server_tests(isolation interleaving_test.cpp levels_test.cpp witness_test.cpp)
repeat_with_hosted_log(xatm_isolation_tests isolation
  "*KeepsATransfer*:*WriteSkew_mysql:Witness.AKey*")
