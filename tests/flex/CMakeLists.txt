if(NOT TARGET xatm_flex)
  return()
endif()

# add_flex_tests(PART SOURCE...) makes xatm_flex_PART_tests.
function(add_flex_tests part)
  add_server_tests(flex_${part} ${ARGN} LABEL flex LINK xatm::flex)
endfunction()

# add_crash_job(PART SOURCE...), after that, makes the job of the part's crash table. The tests get
# its path as XATM_CRASH_JOB.
function(add_crash_job part)
  add_job(xatm_flex_${part}_job xatm::flex xatm_flex_${part}_tests XATM_CRASH_JOB ${ARGN})
  target_link_libraries(xatm_flex_${part}_tests PRIVATE xatm_crash_table)
endfunction()

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH directory)
  add_subdirectory("${directory}")
endforeach()
