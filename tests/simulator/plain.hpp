#pragma once

#include <xatm/resource.hpp>

#include "simulator/checker.hpp"

namespace xatm::simulator {

inline constexpr const char* plain_resource = "plain";

/// A resource manager across a network, reached through the public interface. It has no anchor and
/// no session fence, so a dead process's vote can land at any time. It may end a prepared branch by
/// itself.
class PlainServer {
 public:
  using Ending = ResourceSession::Ending;

  PlainServer(Story& story, Checker& checker) : story_{story}, checker_{checker} {}

  [[nodiscard]] std::unique_ptr<ResourceSession> connect();
  void require_empty() const;

 private:
  friend class PlainSession;

  /// `deed` may be done now, later or never, even if this throws.
  void request(const std::function<void()>& deed);
  void finish(const std::string& branch, State told);

  Story& story_;
  Checker& checker_;
  Process process_{"the plain resource", 30};
  std::map<std::string, Ending> listed_;
};

class PlainSession final : public ResourceSession {
 public:
  explicit PlainSession(PlainServer& server) : server_{server} {}

  void write() { has_written_ = true; }

  void begin(const std::string& /*branch*/) override { has_written_ = false; }
  Vote prepare(const std::string& branch) override;
  Ending commit(const std::string& branch) override { return finish(branch, State::committed); }
  Ending rollback(const std::string& branch) override { return finish(branch, State::rolled_back); }
  std::vector<std::string> recover() override;
  void forget(const std::string& branch) override;

 private:
  Ending finish(const std::string& branch, State told);

  PlainServer& server_;
  bool has_written_ = false;
};

}  // namespace xatm::simulator
