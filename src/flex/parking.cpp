#include "flex/parking.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "transaction/coordinator.hpp"

namespace xatm::detail {

void park(Coordinator& coordinator, const std::string& id, Parked work) {
  work.time = wall_time();
  work.ruling = Parked::Ruling::none;
  coordinator.log().write([&](Records& records) { tables::parked.put(records, id, work); });
  announce_parked(coordinator, id, work);
}

void announce_parked(Coordinator& coordinator, const std::string& id, const Parked& work) {
  coordinator.events().report(
      {Event::Kind::parked,
       id,
       {},
       fmt::format("{} '{}' is parked as {}: {}; see `xatm status`", to_string(work.pattern),
                   printable(work.name), id, printable(work.reason))});
}

}  // namespace xatm::detail
