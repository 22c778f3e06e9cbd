# The Redis client of xatm::flex and xatm::lock, and the stream under it, which etcd's client shares.
# Each library has these objects in its own archive.
pkg_check_modules(xatm_hiredis IMPORTED_TARGET hiredis)
pkg_check_modules(xatm_openssl IMPORTED_TARGET openssl)
if(TARGET PkgConfig::xatm_hiredis AND TARGET PkgConfig::xatm_openssl)
  add_library(xatm_redis OBJECT EXCLUDE_FROM_ALL
    address.cpp connection.cpp ../net/endpoint.cpp ../net/socket.cpp ../net/stream.cpp)
  target_link_libraries(xatm_redis PRIVATE
    xatm_internal PkgConfig::xatm_hiredis PkgConfig::xatm_openssl Boost::url)
endif()

# add_optional_library(PART SOURCE...) makes xatm::PART, as far as XATM_PART and the packages allow.
function(add_optional_library part)
  string(TOUPPER "XATM_${part}" option)
  string(TOUPPER "${${option}}" wanted)
  if(wanted AND TARGET xatm_redis)
    pkg_check_modules(xatm_hiredis IMPORTED_TARGET hiredis) # Imported targets are per directory.
    pkg_check_modules(xatm_openssl IMPORTED_TARGET openssl)
    add_library(xatm_${part} STATIC ${ARGN} $<TARGET_OBJECTS:xatm_redis>)
    add_library(xatm::${part} ALIAS xatm_${part})
    set_target_properties(xatm_${part} PROPERTIES EXPORT_NAME ${part})
    target_include_directories(xatm_${part} PRIVATE ..)
    target_link_libraries(xatm_${part} PUBLIC xatm PRIVATE PkgConfig::xatm_hiredis
      PkgConfig::xatm_openssl PkgConfig::xatm_lmdb fmt::fmt Boost::url Threads::Threads)
  elseif(wanted STREQUAL AUTO)
    message(STATUS "Leaving out xatm::${part}: install libhiredis-dev and libssl-dev to build it")
  elseif(wanted)
    message(FATAL_ERROR "xatm::${part} needs libhiredis-dev and libssl-dev: install them, or set ${option}=OFF")
  endif()
endfunction()
