add_executable(driver_handles driver_handles.cpp)
target_link_libraries(driver_handles PRIVATE xatm::xatm)

add_library(kill_between_commits MODULE kill_between_commits.cpp)
target_link_libraries(kill_between_commits PRIVATE ${CMAKE_DL_LIBS})

add_executable(settle settle/main.cpp)
target_link_libraries(settle PRIVATE xatm::xatm)

if(TARGET xatm::flex)
  add_executable(order order/main.cpp order/shop.cpp)
  target_link_libraries(order PRIVATE xatm::flex)

  add_executable(console_job console/job.cpp)
  target_link_libraries(console_job PRIVATE xatm::flex)
endif()
