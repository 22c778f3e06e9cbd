#include "flex/parking.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "extension/services.hpp"

namespace xatm::detail {

void park(const Services& services, const std::string& id, Parked work) {
  work.time = wall_time();
  work.ruling = Parked::Ruling::none;
  services.records().write([&](Records& records) { tables::parked.put(records, id, work); });
  announce_parked(services, id, work);
}

void announce_parked(const Services& services, const std::string& id, const Parked& work) {
  services.report(
      {Event::Kind::parked,
       id,
       {},
       fmt::format("{} '{}' is parked as {}: {}; see `xatm status`", to_string(work.pattern),
                   printable(work.name), id, printable(work.reason))});
}

}  // namespace xatm::detail
