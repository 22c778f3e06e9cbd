#include "flex/messages/parked_deliveries.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "extension/services.hpp"
#include "flex/parking.hpp"

namespace xatm::detail {
namespace {

/// A parked record's payload, after its version. The order is part of the format.
struct StoredDelivery {
  static constexpr char format = 2;

  std::string incarnation;
  std::string place;  ///< Empty in a report, which has no message.
  std::string payload;
  std::string sender;

  static auto fields(auto& self) {
    return std::tie(self.incarnation, self.place, self.payload, self.sender);
  }
};

StoredDelivery stored_delivery(const std::string& key, std::string_view bytes) {
  if (bytes.starts_with('\1')) {  // which ended before the sender; 0 is an empty string's length
    return decode<StoredDelivery>(std::string{bytes.substr(1)} + '\0');
  }
  if (!bytes.starts_with(StoredDelivery::format)) {
    throw Error{Errc::newer_format, key + " was parked by a later release", "upgrade xatm"};
  }
  return decode<StoredDelivery>(bytes.substr(1));
}

}  // namespace

ParkedDeliveries::ParkedDeliveries(const MessageContext& context, Queue queue,
                                   Parked::Pattern pattern, std::string name)
    : context_{context},
      queue_{std::move(queue)},
      pattern_{pattern},
      name_{std::move(name)},
      prefix_{fmt::format("{}/{}/", to_string(pattern), context.name_of(queue_))} {}

void ParkedDeliveries::park(const Delivery& delivery, const std::string& reason) const {
  constexpr std::size_t shown = 100;
  const StoredDelivery stored{context_.broker().incarnation(), delivery.place, delivery.payload,
                              delivery.sender};
  detail::park(context_.services(), prefix_ + delivery.id,
               {.pattern = pattern_,
                .name = name_,
                .label = printable(std::string_view{delivery.payload}.substr(0, shown)),
                .reason = reason.substr(0, limits::label),
                .attempts = delivery.attempt,
                .payload = StoredDelivery::format + encode(stored)});
}

bool ParkedDeliveries::has(const std::string& id) const {
  return context_.services().records().read([&](const Records& records) {
    return tables::parked.get(records, prefix_ + id).has_value();
  });
}

bool ParkedDeliveries::has_copy(const std::string& id) const {
  const std::optional<Parked> work = context_.services().records().read(
      [&](const Records& records) { return tables::parked.get(records, prefix_ + id); });
  return work && !stored_delivery(prefix_ + id, work->payload).place.empty();
}

void ParkedDeliveries::unpark(const std::string& id) const {
  if (has(id)) {
    context_.services().records().write(
        [&](Records& records) { tables::parked.erase(records, prefix_ + id); });
  }
}

void ParkedDeliveries::obey_rulings() const {
  const auto ruled = context_.services().records().read([&](const Records& records) {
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
void ParkedDeliveries::obey(const std::string& key) const {
  RecordStore& log = context_.services().records();
  const auto find = [&](const Records& records) { return tables::parked.get(records, key); };
  const std::optional<Parked> work = log.read(find);
  if (!work || work->ruling == Parked::Ruling::none) {
    return;
  }
  const StoredDelivery stored = stored_delivery(key, work->payload);
  const Delivery delivery{.id = key.substr(prefix_.size()),
                          .place = stored.place,
                          .payload = stored.payload,
                          .sender = stored.sender};
  if (work->ruling == Parked::Ruling::retry && stored.place.empty()) {
    report(delivery.id, work->reason);
    return;
  }
  if (work->ruling == Parked::Ruling::retry) {
    context_.broker().revive(queue_, delivery, stored.incarnation);
  } else {
    context_.broker().finish(queue_, {&delivery, 1});
  }
  log.write([&](Records& records) {
    // It may have failed, and been parked afresh, already.
    if (const auto now = find(records); now && now->time == work->time) {
      tables::parked.erase(records, key);
    }
  });
}

}  // namespace xatm::detail
