# For a test executable that uses crash_table.hpp.
add_library(xatm_crash_table STATIC crash_table.cpp)
target_link_libraries(xatm_crash_table PUBLIC xatm_test_support)
