#pragma once

#include "resource/file/spool.hpp"
#include "resource/plain/participant.hpp"

namespace xatm::detail::files {

/// A file:// resource. It keeps an anchor, so that a directory that is not mounted is refused.
class FileParticipant final : public PlainParticipant {
 public:
  explicit FileParticipant(const ConnectionSettings& settings);

  [[nodiscard]] bool keeps_anchor() const override { return true; }
  [[nodiscard]] std::unique_ptr<AnchorStore> anchor(Connection& connection,
                                                    const std::string& job) const override;
  /// Nothing is read from it.
  [[nodiscard]] bool can_serialize() const override { return true; }

 private:
  [[nodiscard]] std::unique_ptr<ResourceSession> open_session() const override;

  Spool spool_;
};

}  // namespace xatm::detail::files
