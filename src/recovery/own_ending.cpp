#include "recovery/own_ending.hpp"

#include <fmt/format.h>

#include <array>

#include "log/tables.hpp"

namespace xatm::detail {
namespace {

Error contradiction_by(const std::string& resource, Decision decision,
                       ResourceSession::Ending ending) {
  using Words = std::pair<const char*, const char*>;
  constexpr std::array words{Words{"XA_HEURCOM", "committed its branch"},
                             Words{"XA_HEURRB", "rolled its branch back"},
                             Words{"XA_HEURMIX", "committed only part of its branch"},
                             Words{"XA_HEURHAZ", "may have ended its branch either way"}};
  const auto& [code, deed] = words.at(raw(ending) - 1U);
  return {Errc::escaped,
          fmt::format("the decision was to {}, but resource '{}' {} by itself",
                      decision == Decision::commit ? "commit" : "roll back", resource, deed),
          "put the data right by hand, then acknowledge it as `xatm status` shows", code};
}

}  // namespace

OwnEnding take_own_ending(RecordStore* log, Connection& connection, const Step& step,
                          ResourceSession::Ending ending, const std::string& label) {
  using Ending = ResourceSession::Ending;
  OwnEnding taken;
  if (ending != (step.decision == Decision::commit ? Ending::committed : Ending::rolled_back)) {
    taken.contradiction = contradiction_by(connection.resource(), step.decision, ending);
    const std::string& detail = taken.contradiction->cause();
    const auto record = [&](Records& records) {
      Incident incident = tables::incidents.get(records, step.xid.transaction)
                              .value_or(Incident{{}, label, wall_time(), detail});
      incident.kind = Incident::Kind::contradicted;
      if (incident.detail.find(detail) == std::string::npos) {
        incident.detail += "; " + detail;
      }
      tables::incidents.put(records, step.xid.transaction, incident);
      records.touch();
      taken.incident = incident;
    };
    taken.error = log != nullptr ? log->try_write(record).error : taken.contradiction;
    if (taken.error) {
      taken.incident.reset();
      return taken;
    }
  }
  connection.send(Verb::forget, step.xid);
  taken.error = connection.receive().error;
  return taken;
}

}  // namespace xatm::detail
