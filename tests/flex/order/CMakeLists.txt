if(TARGET order)
  add_script_test(Order.paid_failed_and_expired_by_saga_and_outbox flex
    check $<TARGET_FILE:order> $<TARGET_FILE:xatm_cli>)
endif()
