#pragma once

#include <atomic>
#include <xatm/resource.hpp>

#include "resource/participant.hpp"

namespace xatm::detail {

/// A participant that is no more than its ResourceSessions: it has no anchor, session fence or
/// graph of waits, unless a subclass adds one.
class PlainParticipant : public Participant {
 public:
  explicit PlainParticipant(const ConnectionSettings& settings) : settings_{settings} {}

  [[nodiscard]] std::unique_ptr<Connection> connect() const final;
  void open_for_work(Connection& /*connection*/, const Owner& /*owner*/,
                     DatabaseId /*database*/) const final {}
  [[nodiscard]] std::vector<Listed> prepared(Connection& connection) const final;
  [[nodiscard]] std::string finish_sql(Decision decision, const Listed& branch) const final;
  [[nodiscard]] std::string lock_space(Connection& connection) const final;

  [[nodiscard]] bool keeps_anchor() const override { return false; }
  [[nodiscard]] std::unique_ptr<AnchorStore> anchor(Connection& connection,
                                                    const std::string& job) const override;
  [[nodiscard]] std::optional<BootId> boot(Connection& /*connection*/) const final {
    return keeps_anchor() ? std::nullopt : std::optional{endless_boot};
  }
  [[nodiscard]] bool can_serialize() const override { return false; }

 protected:
  /// By default, one of the job's own.
  [[nodiscard]] virtual std::unique_ptr<ResourceSession> open_session() const;
  [[nodiscard]] const ConnectionSettings& settings() const { return settings_; }

 private:
  const ConnectionSettings& settings_;
  mutable std::atomic<std::uint64_t> sessions_ = 0;
};

/// Null if the connection is of another kind of participant.
[[nodiscard]] ResourceSession* session_of(Connection& connection);

}  // namespace xatm::detail
