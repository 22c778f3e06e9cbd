add_server_tests(console http_test.cpp ../operator/fixture.cpp LINK Boost::json)

add_test(NAME Alerts.FireOnTroubleAlone
  COMMAND promtool test rules "${CMAKE_CURRENT_SOURCE_DIR}/alerts_test.yml")
set_tests_properties(Alerts.FireOnTroubleAlone PROPERTIES LABELS console)
