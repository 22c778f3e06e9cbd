install(FILES completion.bash RENAME xatm
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
# Not the library directory: systemd looks in neither lib64 nor a multiarch one.
install(FILES xatm-recover@.service DESTINATION lib/systemd/system)
install(FILES alerts.yml DESTINATION "${CMAKE_INSTALL_DATADIR}/xatm")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs/" DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/xatm")

find_program(XATM_SCDOC scdoc)
if(XATM_SCDOC)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/xatm.1.scd")
  add_custom_command(OUTPUT xatm.1 DEPENDS "${source}" VERBATIM
    COMMAND "${XATM_SCDOC}" < "${source}" > xatm.1)
  add_custom_target(xatm_man ALL DEPENDS xatm.1)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/xatm.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
else()
  message(STATUS "scdoc was not found, so there will be no man page")
endif()
