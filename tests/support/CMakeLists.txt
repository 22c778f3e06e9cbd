add_library(xatm_log_fault OBJECT job/log_fault.cpp)
target_include_directories(xatm_log_fault PUBLIC ..)

# The part that the benchmarks use too. It needs no GoogleTest.
add_library(xatm_test_kit STATIC child.cpp proxy.cpp sandbox.cpp session.cpp trap.cpp)
target_include_directories(xatm_test_kit PUBLIC ..)
target_link_libraries(xatm_test_kit PUBLIC xatm::xatm fmt::fmt PRIVATE xatm_internal Boost::url)
target_compile_definitions(xatm_test_kit PRIVATE XATM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(xatm_test_support STATIC database.cpp escape.cpp job.cpp others.cpp rig.cpp)
target_link_libraries(xatm_test_support PUBLIC xatm_test_kit GTest::gtest)
target_compile_definitions(xatm_test_support PRIVATE XATM_COMMAND="$<TARGET_FILE:xatm_cli>")
add_dependencies(xatm_test_support xatm_cli)
add_job(xatm_test_job xatm::xatm xatm_test_support XATM_TEST_JOB job/main.cpp)

add_library(xatm_test_switch MODULE test_switch.cpp)
target_include_directories(xatm_test_switch PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(xatm_test_support PRIVATE XATM_TEST_SWITCH="$<TARGET_FILE:xatm_test_switch>")
add_dependencies(xatm_test_support xatm_test_switch)
