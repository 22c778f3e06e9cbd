add_executable(xatm_test_job job/log_fault.cpp job/main.cpp)
target_include_directories(xatm_test_job PRIVATE ..)
target_link_libraries(xatm_test_job PRIVATE xatm::xatm fmt::fmt)
set_target_properties(xatm_test_job PROPERTIES ENABLE_EXPORTS ON) # liblmdb must find its pwrite.

add_library(xatm_test_support STATIC
  child.cpp database.cpp escape.cpp job.cpp proxy.cpp rig.cpp sandbox.cpp session.cpp)
target_include_directories(xatm_test_support PUBLIC ..)
target_link_libraries(xatm_test_support PUBLIC xatm::xatm fmt::fmt GTest::gtest)
target_compile_definitions(xatm_test_support PRIVATE
  XATM_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  XATM_COMMAND="$<TARGET_FILE:xatm_cli>"
  XATM_TEST_JOB="$<TARGET_FILE:xatm_test_job>")
add_dependencies(xatm_test_support xatm_cli xatm_test_job)
