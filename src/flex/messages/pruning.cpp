#include "flex/messages/pruning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "flex/messages/tables.hpp"

namespace xatm::detail {

// The log is asked after the broker, since a parcel may be parked in between.
void RowPruner::drop_those_that_may_return(std::vector<Parcel>& parcels) const {
  if (parcels.empty()) {
    return;
  }
  const std::vector<bool> may = station_.broker().may_return(queue_, parcels);
  std::vector<Parcel> rest;
  for (std::size_t at = 0; at < parcels.size(); ++at) {
    if (!may.at(at) && !parked_.has(parcels[at].id)) {
      rest.push_back(std::move(parcels[at]));
    }
  }
  parcels = std::move(rest);
}

bool RowPruner::prune_page() {
  constexpr std::size_t page = 500;
  const Local& local = station_.local();
  const std::string name = station_.name_of(queue_);
  Result rows;
  station_.errand([&](const Branch& branch) {
    insist_on_indexes(branch);
    rows = branch.query(
        local.sql(fmt::format("SELECT id, place, ended_ms, {} FROM {} WHERE queue = ? AND ended_ms "
                              "BETWEEN ? AND ? AND (ended_ms > ? OR id > ?) ORDER BY ended_ms, id "
                              "LIMIT {}",
                              table_ == "xatm_applied" ? "sender" : "''", table_, page)),
        name, after_time_, table_time() - station_.options().keep.count(), after_time_, after_id_);
  });

  std::vector<Parcel> parcels;
  std::int64_t latest = 0;
  std::map<std::string, std::int64_t> ended;
  for (const Row& row : rows) {
    ended.emplace(row[0].as<std::string>(), row[2].as<std::int64_t>());
    parcels.push_back({.id = row[0].as<std::string>(),
                       .place = row[1].as<std::string>(),
                       .sender = row[3].as<std::string>()});
  }
  drop_those_that_may_return(parcels);
  // A message that an operator retried was born again, between its place and its end.
  for (const Parcel& parcel : parcels) {
    latest = std::max({latest, time_of_place(parcel.place), ended.at(parcel.id)});
  }
  // Ask again once the pruning is on record. A broker that goes back to older data after that
  // answer is found out when it is next joined. It also catches a parcel revived from the log.
  std::vector<Values> finished;
  if (!parcels.empty() && membership_.record_pruning(latest)) {
    drop_those_that_may_return(parcels);
    for (const Parcel& parcel : parcels) {
      finished.push_back({name, parcel.id});
    }
  }
  if (!finished.empty()) {
    station_.errand([&](const Branch& branch) {
      insist_on_indexes(branch);
      branch.exec_many(local.sql(fmt::format("DELETE FROM {} WHERE queue = ? AND id = ?", table_)),
                       finished);
    });
  }

  const bool more = rows.size() == page;
  after_time_ = more ? rows[page - 1][2].as<std::int64_t>() : 0;
  after_id_ = more ? rows[page - 1][0].as<std::string>() : "";
  return more;
}

}  // namespace xatm::detail
