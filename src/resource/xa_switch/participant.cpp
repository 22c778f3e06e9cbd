#include "resource/xa_switch/participant.hpp"

#include <fmt/format.h>

#include <boost/url/parse.hpp>
#include <cstdlib>

#include "base/text.hpp"
#include "resource/sql/driver.hpp"

namespace xatm::detail::xa {
namespace {

using Ending = ResourceSession::Ending;

SwitchAddress address_of(const ResourceConfig& config, const std::string& resource) {
  const auto url = boost::urls::parse_absolute_uri(config.url);
  if (!url || url->has_userinfo() || url->has_port() || url->params().size() != 1 ||
      !url->params().contains("switch") || (url->host() + url->path()).empty()) {
    throw bad_url(resource, "does not name a library and a switch",
                  "write it as xa:///path/to/library.so?switch=SYMBOL");
  }
  SwitchAddress address{url->host() + url->path(), (*url->params().begin()).value, config.open};
  if (!config.open_env.empty()) {
    const char* value = ::secure_getenv(config.open_env.c_str());
    if (value == nullptr) {
      throw Error{Errc::config,
                  fmt::format("resource '{}' takes its open string from ${}, which is not set",
                              resource, printable(config.open_env)),
                  "export that variable"};
    }
    address.open = value;
  }
  if (address.open.size() >= MAXINFOSIZE || address.open.find('\0') != std::string::npos) {
    throw Error{Errc::config, fmt::format("resource '{}' has an unfit open string", resource),
                fmt::format("X/Open allows {} bytes, and no NUL", MAXINFOSIZE - 1)};
  }
  return address;
}

std::optional<Ending> heuristic(int code) {
  switch (code) {
    case XA_HEURCOM: return Ending::committed;
    case XA_HEURRB: return Ending::rolled_back;
    case XA_HEURMIX: return Ending::mixed;
    case XA_HEURHAZ: return Ending::unknown;
    default: return std::nullopt;
  }
}

class SwitchSession final : public ResourceSession {
 public:
  SwitchSession(const SwitchParticipant& participant, Errands& errands, const std::string& resource)
      : participant_{participant}, errands_{errands}, resource_{resource} {}

  void begin(const std::string& branch) override {
    control_ = participant_.control();
    control_->start(branch);
    branch_ = branch;
    stage_ = Stage::started;
  }

  void resume() override {
    if (!control_->is_callers() || !control_->is_in(branch_)) {
      throw Error{Errc::usage,
                  fmt::format("the branch on resource '{}' belongs to another thread", resource_),
                  "use a switch, and end its transaction, on the thread that first asked for it"};
    }
  }

  Vote prepare(const std::string& branch) override {
    end_work();
    const int code = call(&xa_switch_t::xa_prepare_entry, branch);
    if (code != XA_OK && code != XA_RDONLY) {
      stage_ = is_rollback(code) ? Stage::gone : stage_;
      throw failure(resource_, "xa_prepare", code);
    }
    return code == XA_OK ? Vote::prepared : Vote::read_only;
  }

  [[nodiscard]] bool commits_in_one_phase() const override { return true; }

  Ending commit_in_one_phase(const std::string& branch) override {
    try {
      end_work();
    } catch (const Error& error) {  // nothing has been committed, whatever was lost
      throw Error{error.code() == Errc::connection_lost ? Errc::unreachable : error.code(),
                  error.cause(), error.remedy(), error.server_code()};
    }
    const int code = call(&xa_switch_t::xa_commit_entry, branch, TMONEPHASE);
    if (code == XA_OK || heuristic(code)) {
      stage_ = Stage::gone;
      return heuristic(code).value_or(Ending::as_told);
    }
    const Error error = failure(resource_, "xa_commit", code);
    stage_ = is_rollback(code) ? Stage::gone : stage_;
    if (is_rollback(code) || code == XA_RETRY || (code <= XAER_ASYNC && code >= XAER_PROTO)) {
      throw Error{error};
    }
    throw Error{Errc::connection_lost, error.cause(), error.remedy(), error.server_code()};
  }

  Ending commit(const std::string& branch) override {
    const int code = call(&xa_switch_t::xa_commit_entry, branch);
    if (code == XA_OK || heuristic(code)) {
      return heuristic(code).value_or(Ending::as_told);
    }
    const Error error = failure(resource_, "xa_commit", code);
    // By the specification the first two mean that the work is lost, but some give them for a
    // passing fault. The third is news only to the session that has just prepared it.
    if (code != XAER_RMERR && !is_rollback(code) && (code != XAER_NOTA || branch != branch_)) {
      throw Error{error};
    }
    std::vector<std::string> listed;
    try {
      listed = recover();
    } catch (const Error&) {
      unconfirmed_ = error;
      return Ending::unknown;
    }
    if (std::ranges::count(listed, branch) > 0) {
      throw Error{error};
    }
    return code == XAER_NOTA ? Ending::unknown : Ending::rolled_back;
  }

  Ending rollback(const std::string& branch) override {
    if (branch == branch_ && stage_ == Stage::gone) {
      return Ending::as_told;
    }
    if (branch == branch_ && std::exchange(stage_, Stage::ended) == Stage::started) {
      if (!control_->is_callers()) {
        control_->abandon();
        return Ending::as_told;
      }
      if (control_->is_in(branch)) {
        static_cast<void>(control_->end(TMFAIL));
      }
    }
    const int code = call(&xa_switch_t::xa_rollback_entry, branch);
    if (code != XA_OK && code != XAER_NOTA && !is_rollback(code) && !heuristic(code)) {
      throw failure(resource_, "xa_rollback", code);
    }
    return heuristic(code).value_or(Ending::as_told);
  }

  void forget(const std::string& branch) override {
    if (const auto error = std::exchange(unconfirmed_, std::nullopt)) {
      throw Error{*error};  // it may still be prepared, and its decision must stay
    }
    if (const int code = call(&xa_switch_t::xa_forget_entry, branch);
        code != XA_OK && code != XAER_NOTA) {
      throw failure(resource_, "xa_forget", code);
    }
  }

  std::vector<std::string> recover() override { return errands_.recover(); }

 private:
  enum class Stage : std::uint8_t { started, ended, gone };

  void end_work() {
    resume();
    stage_ = Stage::ended;
    if (const int code = control_->end(TMSUCCESS); code != XA_OK) {
      throw failure(resource_, "xa_end", code);
    }
  }

  int call(ThreadOfControl::Entry entry, const std::string& branch, long flags = TMNOFLAGS) {
    if (branch == branch_ && control_->is_callers()) {
      return control_->call(entry, branch, flags);
    }
    return errands_.call(entry, branch);
  }

  const SwitchParticipant& participant_;
  Errands& errands_;
  const std::string& resource_;
  std::shared_ptr<ThreadOfControl> control_;
  std::string branch_;
  Stage stage_ = Stage::gone;
  std::optional<Error> unconfirmed_;
};

}  // namespace

SwitchParticipant::SwitchParticipant(const ConnectionSettings& settings)
    : PlainParticipant{settings}, address_{address_of(settings.config, settings.resource)} {}

SwitchParticipant::~SwitchParticipant() {
  if (errands_) {
    control()->close();
  }
}

const Switch& SwitchParticipant::loaded() const {
  const std::lock_guard lock{mutex_};
  if (!errands_) {
    loaded_ = &load_switch(address_, settings().resource);
    errands_.emplace(*loaded_, settings().resource, settings().reply_timeout);
  }
  return *loaded_;
}

std::shared_ptr<ThreadOfControl> SwitchParticipant::control() const {
  return ThreadOfControl::here(loaded(), settings().resource);
}

std::unique_ptr<ResourceSession> SwitchParticipant::open_session() const {
  static_cast<void>(loaded());
  return std::make_unique<SwitchSession>(*this, errands_.value(), settings().resource);
}

std::vector<Finding> SwitchParticipant::examine(Connection& /*connection*/,
                                                const Config& /*config*/) const {
  const std::string_view name{std::begin(loaded().entries.name), std::end(loaded().entries.name)};
  return {{Finding::Level::ok, fmt::format("the switch of \"{}\" opens, and lists its branches",
                                           printable(name.substr(0, name.find('\0'))))}};
}

}  // namespace xatm::detail::xa
