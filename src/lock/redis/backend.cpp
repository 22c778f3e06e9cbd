#include "lock/redis/backend.hpp"

#include <fmt/format.h>

#include <atomic>
#include <boost/json/serialize.hpp>
#include <map>
#include <set>

#include "base/text.hpp"
#include "lock/redis/nodes.hpp"
#include "lock/redis/scripts.hpp"

namespace xatm::detail::locks::on_redis {
namespace {

constexpr std::string_view lock_prefix = "xatm:lock:";
constexpr const char* bell_prefix = "xatm:lock-bell:";

/// No holder trusts a renewal for longer, so a server that may have lost its locks need only grant
/// nothing for this long. Every release must agree on it.
constexpr Millis longest_term = std::chrono::seconds{10};

std::string lock_name(const std::string& key) { return std::string{lock_prefix} + key; }

Command eval(std::string_view script, const Command& keys, const Command& arguments) {
  Command command{"EVAL", std::string{lock_lua::prelude}.append(script),
                  std::to_string(keys.size())};
  command.insert(command.end(), keys.begin(), keys.end());
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

Command eval_on(std::string_view script, const std::string& key, const Command& arguments) {
  return eval(script,
              {lock_name(key), "xatm:lock-waiters:" + key, "xatm:lock-token", "xatm:lock-server"},
              arguments);
}

/// The servers are asked one after another, so a silent minority must cost at most term / 6.
Millis node_timeout(std::size_t nodes, Millis term) {
  const auto minority = static_cast<int>((nodes - 1) / 2);
  return std::min<Millis>(term / std::max(3, 6 * minority), std::chrono::seconds{2});
}

class RedisLocks final : public Backend {
 public:
  RedisLocks(const std::vector<Address>& addresses, Millis ttl)
      : nodes_{addresses, node_timeout(addresses.size(), std::min(ttl, longest_term))}, ttl_{ttl} {}

  [[nodiscard]] Millis term() const override { return std::min(ttl_, longest_term); }

  Attempt attempt(Claim& claim, IfBusy if_busy) override {
    const Millis place_kept = std::max<Millis>(ttl_, std::chrono::seconds{1});
    const std::string number = std::to_string(++attempts_);
    const Command command = eval_on(
        std::string{lock_lua::closed_for}.append(lock_lua::acquire), claim.key,
        {claim.owner, std::to_string(ttl_.count()), serialize(new_lock_record(ttl_)),
         if_busy == IfBusy::queue ? std::to_string(claim.made.time_since_epoch().count()) : "",
         std::to_string(place_kept.count()), number, std::to_string(longest_term.count())});
    Grant grant{.leased_at = Clock::now()};
    std::vector<std::size_t> granted;
    Busy busy{[](Deadline, const Interrupted&) {}};
    std::size_t refusals = 0;
    bool holder_seen = false;
    try {
      nodes_.ask_each([&](std::size_t node) {
        if (nodes_.size() - refusals < nodes_.quorum()) {
          return;
        }
        const auto reply = nodes_.call(node, command).items;
        if (reply.at(0).number == 0) {
          ++refusals;
          const Millis closed_for{reply.at(2).number};
          holder_seen = holder_seen || closed_for == Millis::zero();
          busy = listen_on(node, claim, std::max(Millis{reply.at(1).number}, closed_for));
          busy.closed_for = holder_seen ? Millis::zero() : closed_for;
        } else {
          granted.push_back(node);
          grant.token = std::max(grant.token, reply.at(0).number);
        }
      });
      if (granted.size() >= nodes_.quorum() && confirm(claim, grant.token, granted)) {
        return grant;
      }
    } catch (const Error&) {
      give_back(claim, number, granted);
      throw;
    }
    give_back(claim, number, granted);
    return busy;
  }

  void withdraw(const Claim& claim) override {
    nodes_.ask_each([&](std::size_t node) { withdraw_from(node, claim, ""); });
  }

  std::vector<Renewal> renew(std::span<const Claim> claims) override {
    constexpr std::size_t batch = 1000;
    std::vector<std::size_t> renewed(claims.size());
    std::vector<std::size_t> refused(claims.size());
    nodes_.ask_each([&](std::size_t node) {
      for (std::size_t done = 0; done < claims.size();) {
        const auto some = claims.subspan(done, std::min(batch, claims.size() - done));
        for (const Response& answer : nodes_.call(node, renewal_of(some)).items) {
          ++(answer.number == 1 ? renewed : refused).at(done++);
        }
      }
    });
    std::vector<Renewal> renewals(claims.size(), Renewal::unanswered);
    for (std::size_t index = 0; index < claims.size(); ++index) {
      if (renewed[index] >= nodes_.quorum()) {
        renewals[index] = Renewal::renewed;
      } else if (nodes_.size() - refused[index] < nodes_.quorum()) {
        renewals[index] = Renewal::revoked;
      }
    }
    return renewals;
  }

  std::vector<LockListing> list(const std::string& only_key) override {
    std::map<std::pair<std::string, std::string>, std::vector<LockListing>> sightings;
    const std::size_t silent = nodes_.ask_each([&](std::size_t node) {
      for (const std::string& key : only_key.empty() ? keys_on(node) : std::set{only_key}) {
        if (const auto listing = describe(node, key)) {
          sightings[{key, listing->owner}].push_back(*listing);
        }
      }
    });
    std::vector<LockListing> listings;
    for (const auto& [name, seen] : sightings) {
      if (seen.size() + silent >= nodes_.quorum()) {
        listings.push_back(seen.front());
      }
    }
    return listings;
  }

  void break_lock(const LockListing& listing) override {
    nodes_.ask_each([&](std::size_t node) {
      nodes_.call(node, eval_on(lock_lua::mark_broken, listing.key, {listing.owner}));
    });
  }

 private:
  /// A release rings the first waiter's bell. An expiry rings none, and a waiter's own place
  /// expires too, so it never listens for long.
  Busy listen_on(std::size_t node, const Claim& claim, Millis holder_has) {
    return {[this, node, bell = bell_prefix + claim.owner, holder_has](Deadline end,
                                                                       const Interrupted&) {
      constexpr Millis longest{250};
      const Millis left = std::chrono::ceil<Millis>(end - Clock::now());
      const Millis time = std::clamp(
          holder_has > Millis::zero() ? std::min(holder_has, left) : left, Millis{2}, longest);
      nodes_.call(node, {"BLPOP", bell, fmt::format("0.{:03}", time.count())}, longest * 2);
    }};
  }

  /// Each server counts tokens by itself. Once a majority has stored the highest, the next
  /// majority must include one of them, and so gives a higher one.
  bool confirm(const Claim& claim, std::int64_t token, const std::vector<std::size_t>& granted) {
    if (nodes_.size() == 1) {
      return true;
    }
    const Command command =
        eval_on(lock_lua::confirm, claim.key, {claim.owner, std::to_string(token)});
    std::size_t stored = 0;
    nodes_.ask_each([&](std::size_t node) {
      if (std::ranges::count(granted, node) == 1 && nodes_.call(node, command).number == 1) {
        ++stored;
      }
    });
    return stored >= nodes_.quorum();
  }

  void withdraw_from(std::size_t node, const Claim& claim, const std::string& attempt) {
    nodes_.call(node, eval_on(lock_lua::withdraw, claim.key, {claim.owner, bell_prefix, attempt}));
  }

  void give_back(const Claim& claim, const std::string& attempt,
                 const std::vector<std::size_t>& granted) {
    for (const std::size_t node : granted) {
      try {
        withdraw_from(node, claim, attempt);
      } catch (const Error&) {  // It expires.
      }
    }
  }

  [[nodiscard]] Command renewal_of(std::span<const Claim> claims) const {
    Command keys;
    Command arguments;
    for (const Claim& claim : claims) {
      keys.push_back(lock_name(claim.key));
      arguments.push_back(claim.owner);
    }
    arguments.push_back(std::to_string(ttl_.count()));
    return eval(lock_lua::renew, keys, arguments);
  }

  std::set<std::string> keys_on(std::size_t node) {
    std::set<std::string> keys;
    std::string cursor = "0";
    do {
      const auto page =
          nodes_.call(node, {"SCAN", cursor, "MATCH", lock_name("*"), "COUNT", "10000"}).items;
      cursor = page.at(0).text;
      for (const Response& name : page.at(1).items) {
        keys.insert(name.text.substr(lock_prefix.size()));
      }
    } while (cursor != "0");
    return keys;
  }

  std::optional<LockListing> describe(std::size_t node, const std::string& key) {
    const auto fields = nodes_.call(node, eval_on(lock_lua::describe, key, {})).items;
    if (fields.at(0).text.empty()) {
      return std::nullopt;
    }
    return LockListing{.key = key,
                       .owner = fields.at(0).text,
                       .token = parse_number<std::int64_t>(fields.at(1).text).value_or(0),
                       .record = parse_lock_record(fields.at(2).text),
                       .renewals = parse_number<std::int64_t>(fields.at(3).text).value_or(0),
                       .waiters = fields.at(5).number,
                       .broken = !fields.at(4).text.empty()};
  }

  Nodes nodes_;
  const Millis ttl_;
  std::atomic<std::uint64_t> attempts_ = 0;
};

}  // namespace

std::unique_ptr<Backend> open_locks(const std::vector<Address>& addresses, Millis ttl) {
  return std::make_unique<RedisLocks>(addresses, ttl);
}

}  // namespace xatm::detail::locks::on_redis
