#include "resource/plain/participant.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xatm {

ResourceSession::Ending ResourceSession::commit_in_one_phase(const std::string& /*branch*/) {
  throw Error{Errc::usage, "the resource claims to commit in one phase, and has no means to",
              "override commit_in_one_phase() as well as commits_in_one_phase()"};
}

}  // namespace xatm

namespace xatm::detail {
namespace {

/// Runs a session's code, which may throw anything, so that it throws only Error.
template <class Call>
auto call_session(const std::string& resource, Errc otherwise, const Call& call) {
  const auto failure = [&](std::string_view what) {
    return Error{otherwise, fmt::format("resource '{}' failed: {}", resource, one_line(what)),
                 "see to that resource"};
  };
  try {
    return call();
  } catch (const Error& error) {
    throw Error{error};
  } catch (const std::exception& error) {
    throw failure(error.what());
  } catch (...) {
    throw failure("it threw something that is no std::exception");
  }
}

/// It does its work in receive(), so that every server has been sent its own by then.
class PlainConnection final : public Connection {
 public:
  PlainConnection(const ConnectionSettings& settings, std::unique_ptr<ResourceSession> session,
                  SessionId id)
      : Connection{settings}, session_{std::move(session)} {
    identify(id);
  }

  ~PlainConnection() override {
    try {
      if (unprepared_) {
        session_->rollback(*unprepared_);
      }
    } catch (...) {
      // It goes with the session, or with the process.
    }
  }

  [[nodiscard]] ResourceSession& own_session() { return *session_; }

  void begin(const Xid& xid, BranchMode mode) override {
    if (mode.role == Role::reader) {
      throw Error{Errc::usage, fmt::format("nothing can hold resource '{}' to reading", resource()),
                  "take it out of read_only; if it changes nothing, it may vote so"};
    }
    call_session(resource(), Errc::unreachable, [&] { session_->begin(to_string(xid)); });
    unprepared_ = to_string(xid);
  }

  void resume() override {
    call_session(resource(), Errc::usage, [&] { session_->resume(); });
  }

  void send(Verb verb, const Xid& xid) override {
    verb_ = verb;
    branch_ = to_string(xid);
  }

  Answer receive() override {
    const bool votes = verb_ == Verb::prepare || verb_ == Verb::commit_one_phase;
    if (votes && broken()) {
      return {Reply::refused,
              Error{Errc::connection_lost,
                    fmt::format("the work on resource '{}' was cut short", resource()),
                    "run it again"}};
    }
    try {
      return call_session(resource(), Errc::connection_lost, [this] { return obey(); });
    } catch (const Error& error) {
      const bool refused =
          verb_ == Verb::prepare || (votes && error.code() != Errc::connection_lost);
      return {refused ? Reply::refused : Reply::unknown, error};
    }
  }

  bool restore() noexcept override { return !broken(); }
  [[nodiscard]] bool keeps_one_phase_commits() const override {
    return session_->commits_in_one_phase();
  }
  [[nodiscard]] bool can_end_by_itself() const override { return true; }

 private:
  void interrupt() noexcept override {}
  bool peer_has_closed() override { return false; }

  Answer obey() {
    using Ending = ResourceSession::Ending;
    unprepared_.reset();  // whatever happens now, the protocol goes on to end it
    Ending ending = Ending::as_told;
    switch (verb_) {
      case Verb::prepare:
        return {session_->prepare(branch_) == ResourceSession::Vote::prepared ? Reply::done
                                                                              : Reply::read_only,
                std::nullopt};
      case Verb::commit_one_phase: ending = session_->commit_in_one_phase(branch_); break;
      case Verb::commit_prepared: ending = session_->commit(branch_); break;
      case Verb::rollback_active:
      case Verb::rollback_prepared: ending = session_->rollback(branch_); break;
      case Verb::forget: session_->forget(branch_); break;
      case Verb::confirm: break;
    }
    return {ending == Ending::as_told ? Reply::done : Reply::unknown, std::nullopt, {}, ending};
  }

  std::unique_ptr<ResourceSession> session_;
  std::optional<std::string> unprepared_;
  Verb verb_{};
  std::string branch_;
};

class NoAnchor final : public AnchorStore {
  std::optional<Anchor> read() override { return std::nullopt; }
  void create() override {}
  void rehearse() override {}
  Anchor plant(const Anchor& anchor) override { return anchor; }
  void raise(const Anchor& /*anchor*/) override {}
  void flush() override {}
  void rebind(LogId /*earlier*/, const Anchor& /*anchor*/) override {}
};

}  // namespace

ResourceSession* session_of(Connection& connection) {
  auto* plain = dynamic_cast<PlainConnection*>(&connection);
  return plain != nullptr ? &plain->own_session() : nullptr;
}

std::unique_ptr<ResourceSession> PlainParticipant::open_session() const {
  return settings_.config.connect();
}

std::unique_ptr<Connection> PlainParticipant::connect() const {
  auto session =
      call_session(settings_.resource, Errc::unreachable, [this] { return open_session(); });
  if (!session) {
    throw Error{Errc::config, fmt::format("resource '{}' gave no session", settings_.resource),
                "have its `connect` return one, or throw"};
  }
  return std::make_unique<PlainConnection>(settings_, std::move(session), SessionId{++sessions_});
}

std::vector<Listed> PlainParticipant::prepared(Connection& connection) const {
  std::vector<Listed> listed;
  try {
    for (const std::string& name : call_session(settings_.resource, Errc::unreachable, [&] {
           return session_of(connection)->recover();
         })) {
      listed.push_back({name, name, parse_xid(name), std::nullopt});
    }
  } catch (const Error&) {
    connection.sever();
    throw;
  }
  return listed;
}

std::string PlainParticipant::finish_sql(Decision decision, const Listed& branch) const {
  return (decision == Decision::commit ? "commit " : "roll back ") + branch.literal;
}

std::string PlainParticipant::lock_space(Connection& /*connection*/) const {
  return "resource " + settings_.resource;
}

std::unique_ptr<AnchorStore> PlainParticipant::anchor(Connection& /*connection*/,
                                                      const std::string& /*job*/) const {
  return std::make_unique<NoAnchor>();
}

}  // namespace xatm::detail
