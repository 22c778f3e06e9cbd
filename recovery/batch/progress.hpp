#pragma once

#include <optional>
#include <stop_token>
#include <xatm/batch.hpp>

#include "base/periodic.hpp"

namespace xatm::cli {

/// Follows a batch: it draws the bar on a terminal, and turns SIGINT or SIGTERM into a request to
/// stop. A second signal ends the process.
class Progress {
 public:
  [[nodiscard]] std::stop_token stop_token() const { return stop_.get_token(); }
  void update(const Summary& summary);
  /// The last that update() was given.
  [[nodiscard]] const Summary& summary() const { return summary_; }

 private:
  void draw() const;

  Summary summary_;
  std::stop_source stop_;
  detail::Deadline started_;
  detail::Deadline drawn_;
  /// What was done before this call began, and so does not count towards its rate.
  std::uint64_t head_start_ = 0;
  std::optional<detail::Periodic> watch_;
};

}  // namespace xatm::cli
