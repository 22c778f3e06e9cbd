#include "flex/messages/applied.hpp"

#include "flex/messages/tables.hpp"

namespace xatm::detail {

Applied::Applied(const Station& station, Queue queue, OlderData older_data)
    : station_{station},
      queue_{std::move(queue)},
      name_{station.name_of(queue_)},
      older_data_{older_data} {
  station.local().ensure(applied_tables(station.local().dialect()));
}

bool Applied::claim(const Branch& branch, const Parcel& parcel, Verdict verdict) const {
  if (!insert_new(
          branch,
          "xatm_applied (queue, id, place, sender, verdict, ended_ms) VALUES (?, ?, ?, ?, ?, ?)",
          {name_, parcel.id, parcel.place, parcel.sender, static_cast<int>(verdict),
           table_time()})) {
    return false;
  }
  // Finding no row proves nothing if one has been pruned, and others prune by their own options.
  // So ask, and only now: the rows of open parcels are not pruned, so one that is open after our
  // insert had no row before it.
  const Openness standing = station_.broker().standing(queue_, parcel);
  if (standing == Openness::finished ||
      (standing != Openness::open && older_data_ == OlderData::doubtful)) {
    throw NotOpen{standing};
  }
  return true;
}

Applied::Verdict Applied::verdict(const Branch& branch, const Parcel& parcel) const {
  const Local& local = station_.local();
  // InnoDB shows a commit a moment before it is on disk. A write makes our own commit flush it.
  branch.exec(
      local.sql(
          "UPDATE xatm_applied SET ended_ms = ended_ms + 1, place = ? WHERE queue = ? AND id = ?"),
      parcel.place, name_, parcel.id);
  const Result rows = branch.query(
      local.sql("SELECT verdict FROM xatm_applied WHERE queue = ? AND id = ?"), name_, parcel.id);
  if (rows.empty()) {
    throw NotOpen{Openness::finished};
  }
  return static_cast<Verdict>(rows[0][0].as<std::uint8_t>());
}

}  // namespace xatm::detail
