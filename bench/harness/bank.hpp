#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <xatm/config.hpp>

#include "harness/cleanup.hpp"
#include "harness/clock.hpp"
#include "harness/servers.hpp"
#include "harness/wiretap.hpp"

namespace xatm::bench {

/// The resources' names in Bank::config().
inline constexpr const char* mysql_resource = "mysql";
inline constexpr const char* postgres_resource = "postgres";

inline constexpr std::int64_t opening_cents = 1'000'000'000;
/// Enough that 32 clients seldom meet on a row.
inline constexpr std::int64_t spread_accounts = 10'000;

/// Moves money from an account on MySQL to one on PostgreSQL.
struct Transfer {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t cents = 0;
};

struct BankOptions {
  /// On each database, with ids from 0. Each opens with opening_cents.
  std::int64_t accounts = 1000;
  /// Added to each round trip to a database or the broker. With none, not even 0, there is no
  /// proxy, and so no set_delay() and no wiretap().
  std::optional<Milliseconds> delay{};
  /// An even number. They are on MySQL and PostgreSQL by turns, and a transfer is made in each
  /// pair.
  std::size_t databases = 2;
};

/// One database's part in a transfer.
struct Leg {
  enum class Side : std::uint8_t { debit, credit };  ///< On MySQL, and on PostgreSQL.

  std::string resource{};
  Side side = Side::debit;
  /// Changes the balance. It takes the amount, then the account.
  std::string sql{};

  [[nodiscard]] std::int64_t account(const Transfer& transfer) const {
    return side == Side::debit ? transfer.from : transfer.to;
  }
};

/// The workload: a new job, with a log of its own and a fresh table of accounts (id, cents,
/// reserved) in each database. Any number may exist at once; one costs about 0.1 s.
///
/// Its end rolls back the job's prepared branches, and drops every table named by table(). Whatever
/// used it must be gone by then: Managers, sessions and child processes.
class Bank {
 public:
  /// `servers` must outlive it.
  explicit Bank(const Servers& servers, const BankOptions& options = {});

  /// The job's. Followed by ':', it is in each of its XIDs; put that in hand-made ones too.
  [[nodiscard]] const std::string& name() const { return job_.name; }
  /// The name for a table of this bank, to be made by the caller. `suffix` is up to 20 of
  /// [a-z0-9_].
  [[nodiscard]] std::string table(std::string_view suffix) const;
  [[nodiscard]] std::string accounts_table() const { return table("account"); }
  [[nodiscard]] std::int64_t accounts() const { return options_.accounts; }
  /// For files; the log is in it.
  [[nodiscard]] const std::filesystem::path& directory() const { return job_.directory; }

  /// The first two are on mysql_resource and postgres_resource.
  [[nodiscard]] const std::vector<Leg>& legs() const { return legs_; }

  /// Default settings, with the broker, and through the proxies if there are any.
  [[nodiscard]] Config config() const { return config_; }
  /// For plain sessions, as in `Session{bank.direct().mysql}`.
  [[nodiscard]] const Databases& direct() const { return job_.pairs.front(); }
  /// The same, by the way that config() takes.
  [[nodiscard]] Databases delayed() const { return {routes_.at(0), routes_.at(1)}; }

  /// Both take effect at once, on open connections too. Set up at 0, which is quicker.
  void set_delay(Milliseconds delay);
  void set_delay(const std::string& resource, Milliseconds delay);
  [[nodiscard]] Wiretap& wiretap();

  /// Notes a transfer that has taken effect or is bound to. Contestants call it. Thread-safe.
  void record(const Transfer& transfer);
  /// Call it while no transfer is under way.
  /// @throws std::runtime_error  unless each account holds exactly what the recorded transfers left
  ///                             in it, nothing is reserved, and no branch of the job is prepared.
  void check_invariant();

 private:
  /// One leg's table, and what it ought to hold.
  struct Accounts {
    Session session;
    std::vector<std::atomic<std::int64_t>> changes;  // by id
  };

  void add_leg(const std::string& resource, const Endpoint& database);
  /// Where clients of `resource` connect.
  Endpoint route(const std::string& resource, Endpoint endpoint);

  const BankOptions options_;
  const ScratchJob job_;  // before the connections, so that they are closed when it clears up
  Config config_{.name = job_.name, .log = job_.directory / "log"};
  Wiretap wiretap_;
  std::map<std::string, test::Proxy> proxies_;
  std::vector<Leg> legs_;
  std::vector<Endpoint> routes_;   // for each leg
  std::deque<Accounts> accounts_;  // for each leg
};

/// @throws std::runtime_error  if the server has a prepared branch whose XID contains `mark`.
void check_none_prepared(Session& session, std::string_view mark);

}  // namespace xatm::bench
