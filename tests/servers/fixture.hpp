#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <xatm/xatm.hpp>

#include "support/checks.hpp"
#include "support/rig.hpp"
#include "support/transfer.hpp"

namespace xatm::test {

/// A Rig with a Manager in the test's own process.
class ManagedRig : public Rig {
 public:
  /// Made at its first use, so that a test can change config() before.
  Manager& manager() {
    if (!manager_) {
      manager_.emplace(config(), [this](const Event& event) {
        EXPECT_FALSE(contains(event.message, password));
        const std::scoped_lock lock{mutex_};
        events_.push_back(event);
      });
    }
    return *manager_;
  }
  void close_manager() { manager_.reset(); }

  std::vector<Event> events(Event::Kind kind) {
    const std::scoped_lock lock{mutex_};
    std::vector<Event> found = events_;
    std::erase_if(found, [kind](const Event& event) { return event.kind != kind; });
    return found;
  }

 private:
  std::mutex mutex_;
  std::vector<Event> events_;
  std::optional<Manager> manager_;
};

class ManagerTest : public testing::Test, protected ManagedRig {
 protected:
  Receipt run_transfer(int number, const Strings& resources = {"orders", "ledger"}) {
    return manager().run([&](Transaction& tx) { transfer(tx, number, resources); });
  }

  Receipt run_once(const std::string& key, int number) {
    return manager().run({.once = key}, [&](Transaction& tx) { transfer(tx, number); });
  }

  /// A transaction that has done a transfer's work, and is still open.
  Transaction begin_transfer(int number, const Strings& resources = {"orders", "ledger"}) {
    Transaction tx = manager().begin();
    transfer(tx, number, resources);
    return tx;
  }

  void expect_transfer_commits(int number) {
    EXPECT_EQ(run_transfer(number).pending, Strings{});
    EXPECT_EQ(fate(number), Fate::committed);
  }

  [[nodiscard]] bool becomes_settled() {
    return eventually([this] { return prepared().empty(); });
  }
};

/// For behaviour that is the same on both servers.
template <class Fixture>
class OnEachServer : public Fixture, public testing::WithParamInterface<Server> {
 protected:
  [[nodiscard]] static Server server() { return GetParam(); }
  [[nodiscard]] static std::string resource() { return resource_on(server()); }
  [[nodiscard]] static const Messages& messages() { return messages_to(server()); }
  [[nodiscard]] static Server other_server() { return other_than(server()); }
  [[nodiscard]] static std::string other_resource() { return resource_on(other_server()); }
  Database& db() { return this->database(server()); }

  /// What differs between the servers.
  [[nodiscard]] static std::string pick(const char* mysql, const char* postgres) {
    return server() == Server::mysql ? mysql : postgres;
  }
};

using ServerTest = OnEachServer<ManagerTest>;

inline const auto both_servers = testing::Values(Server::mysql, Server::postgres);
inline constexpr auto server_name = [](const auto& test) { return to_string(test.param); };

}  // namespace xatm::test
