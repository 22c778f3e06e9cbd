add_executable(xatm_test_job job/log_fault.cpp job/main.cpp)
target_include_directories(xatm_test_job PRIVATE ..)
target_link_libraries(xatm_test_job PRIVATE xatm::xatm fmt::fmt)
set_target_properties(xatm_test_job PROPERTIES ENABLE_EXPORTS ON) # liblmdb must find its pwrite.

# The part that the benchmarks use too. It needs no GoogleTest.
add_library(xatm_test_kit STATIC child.cpp proxy.cpp sandbox.cpp session.cpp trap.cpp)
target_include_directories(xatm_test_kit PUBLIC ..)
target_link_libraries(xatm_test_kit PUBLIC xatm::xatm fmt::fmt PRIVATE xatm_internal Boost::url)
target_compile_definitions(xatm_test_kit PRIVATE XATM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(xatm_test_support STATIC database.cpp escape.cpp job.cpp rig.cpp)
target_link_libraries(xatm_test_support PUBLIC xatm_test_kit GTest::gtest)
target_compile_definitions(xatm_test_support PRIVATE
  XATM_COMMAND="$<TARGET_FILE:xatm_cli>" XATM_TEST_JOB="$<TARGET_FILE:xatm_test_job>")
add_dependencies(xatm_test_support xatm_cli xatm_test_job)
