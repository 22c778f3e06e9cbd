if(NOT TARGET kill_between_commits) # The examples are switched off.
  add_library(kill_between_commits MODULE "${PROJECT_SOURCE_DIR}/examples/kill_between_commits.cpp")
  target_link_libraries(kill_between_commits PRIVATE ${CMAKE_DL_LIBS})
endif()

add_executable(xatm_park park.cpp) # It lands beside xatm, and so on the PATH of ./follow.
target_link_libraries(xatm_park PRIVATE xatm_internal)

add_script_test(Runbook.EveryCommandDoesWhatItSays servers
  follow $<TARGET_FILE:xatm_cli> $<TARGET_FILE:kill_between_commits>)

add_test(NAME Runbook.ReferencesNameEveryCommandAndFlag
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/references" $<TARGET_FILE:xatm_cli>)
set_tests_properties(Runbook.ReferencesNameEveryCommandAndFlag PROPERTIES LABELS unit)
