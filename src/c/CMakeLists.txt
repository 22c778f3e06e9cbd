file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(xatm_c SHARED ${sources})
add_library(xatm::c ALIAS xatm_c)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(xatm_c PROPERTIES EXPORT_NAME c SOVERSION 1 LINK_DEPENDS "${exports}")
target_include_directories(xatm_c INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/include/xatm>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/xatm>") # TX programs include <tx.h>.
target_link_libraries(xatm_c PRIVATE xatm_internal)
# Its threads may outlive a dlclose().
target_link_options(xatm_c PRIVATE "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
