#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "extension/services.hpp"
#include "flex/records/parked.hpp"
#include "flex/runs/payments.hpp"
#include "servers/fixture.hpp"

namespace xatm::test {

using State = flex::Outcome::State;

/// Which server pays, and which is paid.
struct Route {
  std::string name;
  std::string from;
  std::string to;
};

inline const std::vector<Route> routes{{"from_mysql", "orders", "ledger"},
                                       {"from_postgres", "ledger", "orders"}};

/// A Rig with a Manager, and the table that payments.hpp needs.
class Payments : public ManagedRig {
 public:
  Payments() {
    config().recovery_interval = 50ms;
    for (Database* database : {&orders(), &ledger()}) {
      database->create_table("effect (number INT NOT NULL, name VARCHAR(20) NOT NULL)");
    }
  }

  detail::RecordStore& log() { return detail::Services{manager()}.records(); }

  /// What has committed of a payment, in alphabetical order.
  Strings effects(int number) {
    const std::string sql = fmt::format("SELECT name FROM effect WHERE number = {}", number);
    Strings names = joined(orders().sql().column(sql), ledger().sql().column(sql));
    std::sort(names.begin(), names.end());
    return names;
  }
  std::int64_t surplus() {
    return orders().total_cents() + ledger().total_cents() -
           std::int64_t{2} * account_count * opening_cents;
  }
  std::int64_t barrier_rows() {
    const std::string sql = "SELECT COUNT(*) FROM xatm_barrier";
    return orders().sql().number(sql) + ledger().sql().number(sql);
  }

  std::optional<detail::Parked> parked(const std::string& id) {
    return log().read(
        [&](const detail::Records& records) { return detail::tables::parked.get(records, id); });
  }
  /// As an operator does.
  void rule(const std::string& id, detail::Parked::Ruling ruling) {
    detail::Parked work = parked(id).value();
    work.ruling = ruling;
    log().write([&](detail::Records& records) { detail::tables::parked.put(records, id, work); });
  }
};

/// Makes one effect fail for as long as `broken` holds.
inline Hook breaking(const std::string& name, const std::atomic<bool>& broken) {
  return [name, &broken](const std::string& effect) {
    if (effect == name && broken) {
      throw std::runtime_error{"it is broken"};
    }
  };
}

/// With pauses that no test outlasts, so that a run which meets a fault stays as it is.
inline flex::Definitions without_retries(flex::Definitions definitions) {
  definitions.retry = {.first_pause = 1h, .longest_pause = 1h};
  return definitions;
}

/// Waits, without prodding the Runner, for the run under a key to come to `state`.
inline bool comes_to(flex::Runner& runner, const std::string& once, State state) {
  return eventually([&] { return runner.find(once).value_or(flex::Outcome{}).state == state; });
}

}  // namespace xatm::test
