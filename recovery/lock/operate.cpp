#include <fmt/format.h>

#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>
#include <thread>

#include "../output.hpp"
#include "../status_views.hpp"
#include "arguments.hpp"
#include "base/text.hpp"
#include "held.hpp"
#include "lock/key.hpp"

namespace xatm::cli {
namespace {

using detail::locks::LockListing;

std::string holder_of(const LockListing& lock) {
  return fmt::format("pid {} on {}", lock.record.pid, lock.record.host);
}

void print_text(const std::vector<LockListing>& listings) {
  for (const LockListing& lock : listings) {
    say(lock.key);
    tell("  holder    ", holder_of(lock) + (lock.broken ? "; broken, and about to end" : ""));
    tell("  token     ", std::to_string(lock.token));
    tell("  age       ", span_text(seconds_since(lock.record.since)));
    tell("  TTL       ", detail::format_duration(lock.record.ttl));
    tell("  renewals  ", std::to_string(lock.renewals));
    tell("  waiters   ", std::to_string(lock.waiters));
  }
  if (listings.empty()) {
    say("no lock is held");
  }
}

bool ends_in_time(detail::locks::Backend& backend, const LockListing& lock) {
  const auto end = detail::Clock::now() + lock.record.ttl + std::chrono::seconds{5};
  while (std::ranges::count(backend.list(lock.key), lock.owner, &LockListing::owner) > 0) {
    if (detail::Clock::now() > end) {
      return false;
    }
    std::this_thread::sleep_for(detail::Millis{100});
  }
  return true;
}

}  // namespace

// The keys are a contract: docs/guide/locks.md lists them.
boost::json::array json_of(const std::vector<LockListing>& listings) {
  boost::json::array locks;
  for (const LockListing& lock : listings) {
    locks.push_back(boost::json::object{
        {"key", detail::printable_but_for_controls(lock.key)},
        {"holder",
         boost::json::object{{"host", detail::printable_but_for_controls(lock.record.host)},
                             {"pid", lock.record.pid}}},
        {"token", lock.token},
        {"age_seconds", seconds_since(lock.record.since)},
        {"ttl_seconds", std::chrono::duration<double>{lock.record.ttl}.count()},
        {"renewals", lock.renewals},
        {"waiters", lock.waiters},
        {"broken", lock.broken}});
  }
  return locks;
}

std::vector<std::string> costs_of_breaking(const LockListing& lock) {
  return {fmt::format("'{}' has been held since {}, with token {}, by {}, which will lose it in "
                      "the middle of its work",
                      lock.key, iso_time(lock.record.since), lock.token, holder_of(lock)),
          fmt::format("it passes on when that holder lets go, or after {} at most",
                      detail::format_duration(lock.record.ttl))};
}

ExitStatus list_locks(const LockArguments& arguments) {
  const auto listings = detail::locks::open_backend(arguments.servers)->list({});
  if (arguments.format == Format::json) {
    say(serialize(boost::json::object{{"locks", json_of(listings)}}));
  } else {
    print_text(listings);
  }
  return ExitStatus::done;
}

ExitStatus break_lock(const LockArguments& arguments) {
  detail::locks::require_lock_key(arguments.key);
  const auto backend = detail::locks::open_backend(arguments.servers);
  const auto listings = backend->list(arguments.key);
  if (listings.empty()) {
    say(fmt::format("the lock '{}' is not held", arguments.key));
  }
  for (const LockListing& lock : listings) {
    confirm(arguments.consent, costs_of_breaking(lock));
    backend->break_lock(lock);  // Only that grant, however long the answer took.
    if (!ends_in_time(*backend, lock)) {
      warn("the lock is broken but has not expired yet; see `xatm locks`");
      return ExitStatus::unfinished;
    }
    say("broken");
  }
  return ExitStatus::done;
}

}  // namespace xatm::cli
