#include "flex/messages/parked_parcels.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "flex/parking.hpp"
#include "manager/coordinator.hpp"

namespace xatm::detail {
namespace {

/// A parked record's payload, after its version. The order is part of the format.
struct StoredParcel {
  static constexpr char format = 2;

  std::string incarnation;
  std::string place;  ///< Empty in a report, which has no message.
  std::string payload;
  std::string sender;

  static auto fields(auto& self) {
    return std::tie(self.incarnation, self.place, self.payload, self.sender);
  }
};

StoredParcel stored_parcel(const std::string& key, std::string_view bytes) {
  if (bytes.starts_with('\1')) {  // which ended before the sender; 0 is an empty string's length
    return decode<StoredParcel>(std::string{bytes.substr(1)} + '\0');
  }
  if (!bytes.starts_with(StoredParcel::format)) {
    throw Error{Errc::newer_format, key + " was parked by a later release", "upgrade xatm"};
  }
  return decode<StoredParcel>(bytes.substr(1));
}

}  // namespace

ParkedParcels::ParkedParcels(const Station& station, Queue queue, Parked::Pattern pattern,
                             std::string name)
    : station_{station},
      queue_{std::move(queue)},
      pattern_{pattern},
      name_{std::move(name)},
      prefix_{fmt::format("{}/{}/", to_string(pattern), station.name_of(queue_))} {}

void ParkedParcels::park(const Parcel& parcel, const std::string& reason) const {
  constexpr std::size_t shown = 100;
  const StoredParcel stored{station_.broker().incarnation(), parcel.place, parcel.payload,
                            parcel.sender};
  detail::park(station_.coordinator(), prefix_ + parcel.id,
               {.pattern = pattern_,
                .name = name_,
                .label = printable(std::string_view{parcel.payload}.substr(0, shown)),
                .reason = reason.substr(0, limits::label),
                .attempts = parcel.attempt,
                .payload = StoredParcel::format + encode(stored)});
}

bool ParkedParcels::has(const std::string& id) const {
  return station_.coordinator().log().read([&](const Records& records) {
    return tables::parked.get(records, prefix_ + id).has_value();
  });
}

bool ParkedParcels::has_copy(const std::string& id) const {
  const std::optional<Parked> work = station_.coordinator().log().read(
      [&](const Records& records) { return tables::parked.get(records, prefix_ + id); });
  return work && !stored_parcel(prefix_ + id, work->payload).place.empty();
}

void ParkedParcels::unpark(const std::string& id) const {
  if (has(id)) {
    station_.coordinator().log().write(
        [&](Records& records) { tables::parked.erase(records, prefix_ + id); });
  }
}

void ParkedParcels::obey_rulings() const {
  const auto ruled = station_.coordinator().log().read([&](const Records& records) {
    std::vector<std::string> keys;
    visit_parked(records, prefix_, [&](std::string_view key, const Parked& work) {
      // One resource's name may be another's with a slash and more.
      if (work.ruling != Parked::Ruling::none && key.rfind('/') + 1 == prefix_.size()) {
        keys.emplace_back(key);
      }
      return Records::Visit::next;
    });
    return keys;
  });
  for (const std::string& key : ruled) {
    obey(key);
  }
}

// The broker first: after a crash in between, the ruling is still there to be obeyed again.
void ParkedParcels::obey(const std::string& key) const {
  Log& log = station_.coordinator().log();
  const auto find = [&](const Records& records) { return tables::parked.get(records, key); };
  const std::optional<Parked> work = log.read(find);
  if (!work || work->ruling == Parked::Ruling::none) {
    return;
  }
  const StoredParcel stored = stored_parcel(key, work->payload);
  const Parcel parcel{.id = key.substr(prefix_.size()),
                      .place = stored.place,
                      .payload = stored.payload,
                      .sender = stored.sender};
  if (work->ruling == Parked::Ruling::retry && stored.place.empty()) {
    report(parcel.id, work->reason);
    return;
  }
  if (work->ruling == Parked::Ruling::retry) {
    station_.broker().revive(queue_, parcel, stored.incarnation);
  } else {
    station_.broker().finish(queue_, {&parcel, 1});
  }
  log.write([&](Records& records) {
    // It may have failed, and been parked afresh, already.
    if (const auto now = find(records); now && now->time == work->time) {
      tables::parked.erase(records, key);
    }
  });
}

}  // namespace xatm::detail
