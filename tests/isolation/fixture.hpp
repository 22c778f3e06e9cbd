#pragma once

#include "servers/fixture.hpp"
#include "support/background.hpp"
#include "support/wait.hpp"

namespace xatm::test {

using namespace std::chrono_literals;

/// Has "ledger" on PostgreSQL, and a partner on the server given.
class IsolationTest : public ManagerTest {
 protected:
  explicit IsolationTest(Server server) : partner{server == Server::mysql ? "orders" : "archive"} {
    if (server == Server::postgres) {
      add_resource(partner, server);
    }
  }

  /// Makes Isolation::server_default each server's own SERIALIZABLE, and nothing more.
  void default_to_servers_own_serializable() {
    for (auto& [name, resource] : config().resources) {
      resource.session_sql.emplace_back(database(name).server() == Server::mysql
                                            ? "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE"
                                            : "SET default_transaction_isolation = serializable");
    }
  }

  const std::string partner;
};

}  // namespace xatm::test
