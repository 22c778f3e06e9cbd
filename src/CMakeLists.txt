file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  admin/*.cpp api/*.cpp base/*.cpp batch/*.cpp extension/*.cpp flex/records/*.cpp job/*.cpp
  log/*.cpp protocol/*.cpp recovery/*.cpp resource/*.cpp transaction/*.cpp)
add_library(xatm STATIC ${sources})
add_library(xatm::xatm ALIAS xatm)
target_include_directories(xatm PRIVATE . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(xatm PRIVATE
  PkgConfig::xatm_mysql PkgConfig::xatm_pqxx PkgConfig::xatm_pq PkgConfig::xatm_lmdb
  PkgConfig::xatm_toml fmt::fmt Boost::url Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(api/manager.cpp PROPERTIES
  COMPILE_DEFINITIONS XATM_VERSION="${PROJECT_VERSION}")

# For the command, the unit tests and the benchmarks, which also see the headers under src/.
add_library(xatm_internal INTERFACE)
target_include_directories(xatm_internal INTERFACE .)
target_link_libraries(xatm_internal INTERFACE xatm PkgConfig::xatm_lmdb fmt::fmt)
