#include "log/location.hpp"

#include <fmt/format.h>

#include "base/runtime.hpp"

namespace xatm::detail {

void LogLocation::create(const std::string& job) const {
  create_with([&](Records& records, FileIdentity file) {
    write_header(records, {job, make_id<LogId>(random_bits()), file, Epoch{}, std::nullopt});
  });
}

void LogLocation::set_aside() const {
  rename(fmt::format("damaged-{}", wall_time().time_since_epoch().count()));
}

}  // namespace xatm::detail
