find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# Tests kill and reconfigure their servers, so each borrows a sandbox of scripts/test's pool to
# itself, and the launcher points it there. Without a pool, run ctest one test at a time.
set(borrows_databases RESOURCE_GROUPS databases:1)
set(launcher "${CMAKE_CURRENT_SOURCE_DIR}/support/launcher")
set(CMAKE_CROSSCOMPILING_EMULATOR "${launcher}") # What gtest_discover_tests puts before a test.

# One executable for each CTest label.
function(add_server_tests label)
  add_executable(xatm_${label}_tests ${ARGN})
  target_link_libraries(xatm_${label}_tests PRIVATE xatm_test_support GTest::gtest_main)
  gtest_discover_tests(xatm_${label}_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES LABELS ${label} ${borrows_databases})
endfunction()

# Runs some of an executable's tests again, with each server holding the log. `scripts/verify hosted`
# runs all that apply.
function(repeat_with_hosted_log target label filter)
  foreach(server mysql postgres)
    gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
      TEST_PREFIX "log_in_${server}/" TEST_FILTER "${filter}"
      PROPERTIES LABELS ${label} ${borrows_databases} ENVIRONMENT XATM_TEST_LOG=${server})
  endforeach()
endfunction()

add_test(NAME Mutations.StillFitTheCode COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/mutations/run" --fit)
add_test(NAME Model.KeepsThePromises COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/model/check" xatm class)
set_tests_properties(Mutations.StillFitTheCode Model.KeepsThePromises PROPERTIES LABELS unit)

foreach(directory support unit simulator report servers sql operator jobs isolation cycles hosted
    crash flex lock lessons network runbook settle soak release torture)
  add_subdirectory(${directory})
endforeach()
