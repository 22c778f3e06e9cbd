// Carries out what the shipped CommitProtocol asks, in the part of
// src/transaction/two_phase_commit.cpp.

#include <algorithm>

#include "simulator/world.hpp"

namespace xatm::simulator {

class Attempt {
 public:
  Attempt(World& world, Process& process)
      : world_{world},
        story_{world.story},
        process_{process},
        writes_{world.known_writes(process)},
        id_{*process.owner, process.in_flight.enter()},
        record_{world.checker.open(id_, some_key())} {}

  Steps run() {
    const bool worked = co_await work();
    const bool wish_to_commit = worked && !story_.one_in(12);
    CommitProtocol protocol{roles_, payload()};
    Action action = wish_to_commit ? protocol.commit() : protocol.rollback();
    while (!std::holds_alternative<Finished>(action)) {
      co_await process_.threads.step();
      if (const auto* send = std::get_if<Send>(&action)) {
        co_await exchange(send->orders);
        action = protocol.on(replies_);
      } else if (std::holds_alternative<EnterDecision>(action)) {
        action = protocol.on_entered(enter());
      } else {
        co_await decide();
        story_.tell("{} writes its decision: {}", name(id_), name(decided_));
        action = protocol.on(decided_);
      }
    }
    co_await process_.threads.step();
    conclude(std::get<Finished>(action));
    co_return true;
  }

 private:
  std::optional<OnceKey> some_key() {
    return story_.one_in(3) ? std::optional{static_cast<OnceKey>(story_.pick(2))} : std::nullopt;
  }

  [[nodiscard]] Payload payload() const { return record_.key ? Payload::attached : Payload::none; }

  bool begin_branch(Server& server, Role role) {
    if (!process_.enrolled.contains(server.id()) || !world_.reaches(server)) {
      return false;
    }
    const SessionId session = world_.connect(process_, server, process_.owner);
    story_.tell("{} begins on server {}, session {}", name(id_), raw(server.id()), raw(session));
    const ServerBranch& branch =
        server.begin(xids_.emplace_back(Xid{id_, server.id(), session, writes_}));
    roles_.push_back(role);
    last_replies_.push_back(Reply::unknown);
    if (role != Role::reader) {
      record_.writes.push_back(&branch);
    }
    return true;
  }

  Steps work() {
    for (Server& server : world_.servers) {
      co_await process_.threads.step();
      if (!story_.one_in(6) &&
          !begin_branch(server, story_.one_in(8) ? Role::reader : Role::writer)) {
        co_return false;
      }
    }
    if (world_.kind == LogKind::local || !needs_decision(roles_, payload())) {
      co_return true;
    }
    if (!xids_.empty() && xids_[0].database == world_.commit_point().id() &&
        roles_[0] == Role::writer) {
      roles_[0] = Role::last_resource;
      co_return true;
    }
    co_return begin_branch(world_.commit_point(), Role::last_resource);
  }

  Steps exchange(const std::vector<Order>& orders) {
    std::vector<std::shared_ptr<Call>> calls;
    for (const Order& order : orders) {
      const Xid& xid = xids_[order.branch];
      calls.push_back(world_.send(process_, xid.session, order.verb, xid));
      co_await process_.threads.step();
    }
    replies_.clear();
    for (std::size_t index = 0; index < calls.size(); ++index) {
      co_await process_.threads.until(calls[index]->reply);
      replies_.push_back(last_replies_[orders[index].branch] = *calls[index]->reply);
    }
    co_return true;
  }

  [[nodiscard]] DecisionRecord decision() const {
    DecisionRecord record;
    for (std::size_t index = 0; index < roles_.size(); ++index) {
      if (roles_[index] == Role::writer) {
        record.participants.push_back({xids_[index].database, {}, std::nullopt});
      }
    }
    return record;
  }

  [[nodiscard]] std::size_t last_resource() const {
    return static_cast<std::size_t>(std::ranges::find(roles_, Role::last_resource) -
                                    roles_.begin());
  }

  Reply enter() {
    const bool entered =
        world_.commit_point().enter(xids_[last_resource()], decision(), record_.key);
    return entered && world_.reaches_log() ? Reply::done : Reply::refused;
  }

  Steps decide() {
    if (world_.kind == LogKind::local) {
      decided_ = world_.write_log(process_, [this](Contents& contents) { return note(contents); });
      co_return true;
    }
    const std::vector<Order> commit(1, Order{last_resource(), Verb::commit_one_phase});
    co_await exchange(commit);
    if (replies_[0] != Reply::unknown) {
      decided_ = replies_[0] == Reply::done ? LogResult::durable : LogResult::not_written;
      co_return true;
    }
    co_return co_await ask_commit_point();
  }

  bool note(Contents& contents) {
    if (record_.key && !contents.keys.emplace(*record_.key, id_).second) {
      story_.see(Sight::key_was_taken);
      return false;
    }
    contents.state.decisions[id_] = decision();
    return true;
  }

  Steps ask_commit_point() {
    decided_ = LogResult::unknown;
    Fate fate = Fate::undecided;
    for (int tries = 0; tries < 4 && fate == Fate::undecided; ++tries) {
      world_.commit_point().end_session(xids_[last_resource()].session);
      co_await process_.threads.step();
      fate = world_.reaches_log() ? world_.commit_point().fate_of(id_) : fate;
    }
    co_await process_.threads.step();
    if (fate == Fate::committed) {
      decided_ = LogResult::durable;
    } else if (fate == Fate::aborted && world_.reaches_log()) {
      const auto& epochs = world_.log.read()->state.epochs;
      const auto own = epochs.find(id_.owner.epoch);
      if (own != epochs.end() && counted_as_alive(own->second, writes_)) {
        decided_ = LogResult::not_written;
      }
    }
    co_return true;
  }

  void conclude(const Finished& finished) {
    story_.tell("{} tells its caller", name(id_));
    constexpr std::array sights{Sight::committed, Sight::rolled_back, Sight::in_doubt,
                                Sight::unknowable};
    story_.see(sights.at(raw(finished.outcome)));
    record_.told = finished.outcome;

    std::vector<Xid> unfinished;
    for (std::size_t index = 0; index < xids_.size(); ++index) {
      const Xid& xid = xids_[index];
      const bool left = std::ranges::count(finished.unfinished, index) > 0;
      if (left) {
        unfinished.push_back(xid);
      }
      if (left || last_replies_[index] != Reply::done) {
        world_.hang_up(process_, world_.server(xid.database), xid.session);
        process_.discarded.emplace(xid.database, xid.session);
      }
    }
    const Logged logged{decided_ == LogResult::durable};
    if (logged == Logged::yes && unfinished.empty()) {
      process_.deferred.emplace_back(
          [id = id_](Contents& contents) { contents.state.decisions.erase(id); });
    }
    process_.in_flight.leave(id_.sequence, std::move(unfinished), logged);
  }

  World& world_;
  Story& story_;
  Process& process_;
  const WriteCount writes_;
  const TxId id_;
  Checker::Record& record_;
  std::vector<Xid> xids_;
  std::vector<Role> roles_;
  std::vector<Reply> last_replies_;
  std::vector<Reply> replies_;
  LogResult decided_ = LogResult::not_written;
};

Steps transact(World& world, Process& process) {
  Attempt attempt{world, process};
  co_return co_await attempt.run();
}

}  // namespace xatm::simulator
