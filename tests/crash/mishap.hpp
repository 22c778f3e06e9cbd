#pragma once

#include <cstdint>
#include <string>

#include "support/job.hpp"
#include "support/others.hpp"

namespace xatm::test {

/// What goes wrong at a message.
enum class Mishap : std::uint8_t {
  job_killed,
  server_killed,    ///< A reply that it had already sent still arrives.
  link_cut,         ///< The message, or its reply, is lost with the connection.
  client_side_cut,  ///< The same, but the server does not notice, and keeps the session.
};

/// A mishap at one moment of a message to one server.
struct Strike {
  Mishap mishap;
  Server server;
  Moment moment;

  /// Such as "JobKilledBeforeMysqlPrepare".
  [[nodiscard]] std::string name(std::string_view message) const;
};

/// Each of `mishaps` on both servers at both moments.
[[nodiscard]] std::vector<Strike> every_strike(const std::vector<Mishap>& mishaps);

/// A Rig with a job that has been started, but has not yet made its Manager.
class Scene : public Rig {
 public:
  enum class Cast : bool { databases, with_file_and_switch };
  /// The job soon gives up on a server, unless `expected` leaves that running.
  explicit Scene(Cast cast = Cast::databases, Mishap expected = Mishap::server_killed);

  [[nodiscard]] Job& job() noexcept { return job_; }

  /// Sets `strike` for the nth message that contains `text`.
  Trap& arm(const Strike& strike, const std::string& text, int nth = 1);
  /// Starts again a server that a strike has killed.
  void repair(const Strike& strike);

  /// Checks that nothing is prepared and no account is locked, and returns what became of the
  /// transfer.
  Fate settled_fate(int number, const Strings& resources = {"orders", "ledger"});

 private:
  ServerControl& control(Server server) { return server == Server::mysql ? mysql_ : postgres_; }

  ServerControl mysql_{Server::mysql};
  ServerControl postgres_{Server::postgres};
  std::optional<Outbound> out_;
  std::optional<Queue> queue_;
  Job job_;
};

/// Whether what a job was told is true of what became of its transfer.
[[nodiscard]] bool is_true(Told told, Fate fate);

}  // namespace xatm::test
