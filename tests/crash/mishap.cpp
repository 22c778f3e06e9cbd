#include "mishap.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>

namespace xatm::test {
namespace {

std::filesystem::path config_for(Rig& rig, Mishap expected) {
  if (expected == Mishap::server_killed) {
    rig.config().finish_timeout = std::chrono::milliseconds{default_commit_point() ? 1000 : 200};
  }
  return rig.config_file();
}

}  // namespace

std::string Strike::name(std::string_view message) const {
  constexpr std::array mishaps{"JobKilled", "ServerKilled", "LinkCut", "ClientSideCut"};
  return fmt::format("{}{}{}{}", mishaps.at(static_cast<std::size_t>(mishap)),
                     moment == Moment::before ? "Before" : "After",
                     server == Server::mysql ? "Mysql" : "Postgres", message);
}

std::vector<Strike> every_strike(const std::vector<Mishap>& mishaps) {
  std::vector<Strike> strikes;
  for (const Mishap mishap : mishaps) {
    for (const Server server : {Server::mysql, Server::postgres}) {
      strikes.push_back({mishap, server, Moment::before});
      strikes.push_back({mishap, server, Moment::after});
    }
  }
  return strikes;
}

Scene::Scene(Cast cast, Mishap expected)
    : out_{cast == Cast::databases ? std::nullopt : std::optional{Outbound{*this}}},
      queue_{cast == Cast::databases ? std::nullopt : std::optional{Queue{*this}}},
      job_{config_for(*this, expected)} {}

Trap& Scene::arm(const Strike& strike, const std::string& text, int nth) {
  Fault fault{.text = text, .moment = strike.moment, .effect = Effect::cut, .nth = nth};
  if (strike.mishap == Mishap::job_killed) {
    fault.action = [this] { job_.kill(); };
  } else if (strike.mishap == Mishap::server_killed) {
    fault.action = [this, strike] { control(strike.server).kill(); };
    fault.effect = strike.moment == Moment::after ? Effect::pass : Effect::cut;
  } else if (strike.mishap == Mishap::client_side_cut) {
    fault.effect = Effect::cut_client;
  }
  return database(strike.server).proxy().set(fault);
}

void Scene::repair(const Strike& strike) {
  if (strike.mishap == Mishap::server_killed) {
    control(strike.server).start();
  }
}

Fate Scene::settled_fate(int number, const Strings& resources) {
  EXPECT_EQ(prepared(), Strings{});
  // A branch that MariaDB has lost track of is no longer listed, but still holds its locks.
  for (const std::string& resource : resources) {
    EXPECT_NO_THROW(database(resource).sql().run("SELECT id FROM account FOR UPDATE"));
  }
  const Fate found = fate(number, resources);
  if (out_ && queue_) {
    const std::string id = job_.id_of(number);
    EXPECT_EQ(out_->read(std::to_string(number)),
              found == Fate::committed ? std::optional{id} : std::nullopt);
    EXPECT_EQ(out_->staged(), Strings{});
    EXPECT_EQ(queue_->has_committed(id), found == Fate::committed);
    EXPECT_EQ(queue_->listed(), Strings{});
    EXPECT_EQ(queue_->violations(), "");
  }
  return found;
}

bool is_true(Told told, Fate fate) {
  switch (told) {
    case Told::committed:
    case Told::pending: return fate == Fate::committed;
    case Told::rolled_back:
    case Told::error: return fate == Fate::absent;
    case Told::nothing:
    case Told::in_doubt: return fate != Fate::split;
    default: return false;
  }
}

}  // namespace xatm::test
