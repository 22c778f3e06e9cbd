add_flex_tests(tickets crash_test.cpp use_test.cpp)
add_job(xatm_ticket_caller xatm::flex xatm_flex_tickets_tests XATM_TICKET_CALLER caller.cpp)
