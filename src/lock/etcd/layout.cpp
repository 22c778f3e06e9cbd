#include "lock/etcd/layout.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <map>

#include "base/text.hpp"
#include "lock/etcd/lease.hpp"

namespace xatm::detail::locks::etcd {
namespace {

constexpr const char* all_queues = "xatm/lock/";
constexpr const char* all_pulses = "xatm/lock-pulse/";

LockListing listing_of(const Entry& holder, const std::map<std::string, std::int64_t>& pulses) {
  const std::string_view path = std::string_view{holder.key}.substr(std::strlen(all_queues));
  const std::size_t slash = path.find('/');
  const LockRecord record = parse_lock_record(holder.value);
  const Json value = boost::json::parse(holder.value).as_object();
  const auto pulse = pulses.find(pulse_of(holder.lease));
  return {.key = boost::urls::pct_string_view{path.substr(0, slash)}.decode(),
          .owner = std::string{path.substr(slash + 1)},
          .token = holder.created,
          .record = record,
          .renewals = pulse == pulses.end()
                          ? 0
                          : std::max<std::int64_t>(0, pulse->second - number_in(value, "beats")),
          .broken = value.contains("broken")};
}

}  // namespace

// Encoded, or the queue of "a" would take in that of "a/b".
std::string queue_of(const std::string& key) {
  return all_queues + boost::urls::encode(key, boost::urls::unreserved_chars) + '/';
}

std::string pulse_of(LeaseId lease) { return all_pulses + to_string(lease); }

std::string claim_value(Millis ttl, std::int64_t beats) {
  Json value = new_lock_record(ttl);
  value["beats"] = beats;
  return serialize(value);
}

std::vector<LockListing> list_locks(Gateway& gateway, const std::string& only_key) {
  const Json request =
      transaction({}, {get(keys_under(only_key.empty() ? all_queues : queue_of(only_key))),
                       get(keys_under(all_pulses))});
  std::map<std::string, std::int64_t> pulses;
  std::map<std::string, std::vector<Entry>> queues;
  for (Entry& entry : entries_in(gateway.call("kv/txn", request))) {
    if (entry.key.starts_with(all_pulses)) {
      pulses[entry.key] = parse_number<std::int64_t>(entry.value).value_or(0);
    } else {
      queues[entry.key.substr(0, entry.key.rfind('/'))].push_back(std::move(entry));
    }
  }
  std::vector<LockListing> listings;
  for (const auto& [name, queue] : queues) {
    listings.push_back(listing_of(*std::ranges::min_element(queue, {}, &Entry::created), pulses));
    listings.back().waiters = std::ssize(queue) - 1;
  }
  std::ranges::sort(listings, {}, &LockListing::key);
  return listings;
}

// The key moves to a lease that is not its holder's, and keeps its place at the head of the queue.
// If the holder has renewed it since the look, that lease might end before the holder's own.
void mark_broken(Gateway& gateway, const LockListing& listing) {
  using boost::json::array;
  const std::string place = place_of({.key = listing.key, .owner = listing.owner});
  array look;
  look.push_back(get(one_key(place)));
  std::vector<Entry> found = entries_in(gateway.call("kv/txn", transaction({}, look)));
  while (!found.empty() && found.front().created == listing.token) {
    Json value = boost::json::parse(found.front().value).as_object();
    value["broken"] = true;
    const LeaseId lease =
        grant_lease(gateway, std::chrono::ceil<std::chrono::seconds>(listing.record.ttl));
    const array unchanged{created(one_key(place), "EQUAL", listing.token),
                          leased(one_key(place), "EQUAL", found.front().lease)};
    found = entries_in(gateway.call(
        "kv/txn", transaction(unchanged, array{put(place, serialize(value), lease)}, look)));
  }
}

}  // namespace xatm::detail::locks::etcd
