#include "job/platform.hpp"

#include "log/lmdb/lmdb_log.hpp"
#include "resource/sql/driver.hpp"

namespace xatm::detail {

Platform Platform::real() {
  return {make_driver,
          [](const LogSettings& settings) { return std::make_unique<LmdbLocation>(settings); }};
}

}  // namespace xatm::detail
