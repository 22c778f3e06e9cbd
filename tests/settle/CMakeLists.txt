if(XATM_BUILD_EXAMPLES)
  add_script_test(Settle.TutorialPrintsWhatItShows servers
    tutorial $<TARGET_FILE:settle> $<TARGET_FILE:xatm_cli> $<TARGET_FILE:kill_between_commits>)
endif()
