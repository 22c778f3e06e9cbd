if(NOT XATM_FLEX)
  return()
endif()
pkg_check_modules(xatm_hiredis IMPORTED_TARGET hiredis)
pkg_check_modules(xatm_openssl IMPORTED_TARGET openssl)
if(NOT TARGET xatm_redis)
  string(TOUPPER "${XATM_FLEX}" wanted)
  if(NOT wanted STREQUAL AUTO)
    message(FATAL_ERROR "xatm::flex needs libhiredis-dev and libssl-dev: install them, or set XATM_FLEX=OFF")
  endif()
  message(STATUS "Leaving out xatm::flex: install libhiredis-dev and libssl-dev to build it")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/records/[^/]+$") # The command reads those, so the core has them.
add_library(xatm_flex STATIC ${sources} $<TARGET_OBJECTS:xatm_redis>)
add_library(xatm::flex ALIAS xatm_flex)
set_target_properties(xatm_flex PROPERTIES EXPORT_NAME flex)
target_include_directories(xatm_flex PRIVATE ..)
target_link_libraries(xatm_flex PUBLIC xatm
  PRIVATE PkgConfig::xatm_hiredis PkgConfig::xatm_openssl PkgConfig::xatm_lmdb fmt::fmt Boost::url
    Threads::Threads)
