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
