#pragma once

#include <memory>
#include <vector>

#include "job/meter.hpp"
#include "log/activity.hpp"
#include "log/membership.hpp"

namespace xatm::detail {

/// Keeps this process's Activity on the board. A process that is quick and brief posts nothing.
class ActivityPost {
 public:
  /// A transaction is posted once it has been open for this long.
  static constexpr Millis long_open{1000};

  ActivityPost(Membership& members, Epoch own, const Meter& meter)
      : board_{members.open_board(Board::Topic::activity, own)}, meter_{meter} {}

  void update(std::vector<OpenTransaction> open, std::vector<std::string> unfinished);

 private:
  void measure();

  std::unique_ptr<Board> board_;
  const Meter& meter_;
  Activity activity_;
  Metrics counted_ = meter_.read();
  Timestamp counted_at_ = wall_time();
  Deadline next_measure_ = Clock::now() + period;
  bool has_posted_ = false;

  static constexpr Millis period{2000};
};

}  // namespace xatm::detail
