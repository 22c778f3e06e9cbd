# It compiles the shipped sources again, because it needs them optimised in every kind of build.
file(GLOB protocol CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/protocol/*.cpp")
add_library(xatm_simulated OBJECT ${protocol} "${PROJECT_SOURCE_DIR}/src/base/error.cpp"
  "${PROJECT_SOURCE_DIR}/src/job/transaction_table.cpp")
target_include_directories(xatm_simulated PUBLIC
  .. "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(xatm_simulated PUBLIC fmt::fmt Boost::headers)
target_compile_options(xatm_simulated PUBLIC -O2)
set_target_properties(xatm_simulated PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Linted once already.

add_executable(xatm_simulator checker.cpp job.cpp log.cpp main.cpp recovery.cpp scheduler.cpp
  server.cpp story.cpp transaction.cpp world.cpp)
target_link_libraries(xatm_simulator PRIVATE xatm_simulated)

add_test(NAME Simulator.KeepsThePromisesAndReachesEveryFault COMMAND xatm_simulator 10000)
add_test(NAME Simulator.ReplaysASeedExactly COMMAND bash -c [[
  first=$("$0" --trace 8) && grep -q prepare <<<"$first" &&
  [ "$first" = "$("$0" --trace 8)" ] && [ "$first" != "$("$0" --trace 10)" ]
  ]] $<TARGET_FILE:xatm_simulator>)
set_tests_properties(Simulator.KeepsThePromisesAndReachesEveryFault Simulator.ReplaysASeedExactly
  PROPERTIES LABELS unit)
