#pragma once

#include <functional>

#include "contestants/rival.hpp"

namespace xatm::bench {

/// A rival that stays connected and warm between turns. At its first turn with each number of
/// clients, it connects afresh and warms up.
class WarmRival {
 public:
  using Connect = std::function<Rival(Bank&, std::size_t clients)>;

  WarmRival(Bank& bank, Connect connect, Seconds warm_up)
      : bank_{bank}, connect_{std::move(connect)}, warm_up_{warm_up} {}

  /// The bank's invariant is then checked, off the clock.
  Score take_turn(std::size_t clients, Seconds duration) {
    if (std::exchange(clients_, clients) != clients) {
      rival_ = {};  // first, so that two Managers never share the log
      rival_ = connect_(bank_, clients);
      rival_({clients, warm_up_, bank_.accounts()});
    }
    Score score = rival_({clients, duration, bank_.accounts()});
    bank_.check_invariant();
    return score;
  }

 private:
  Bank& bank_;
  Connect connect_;
  Seconds warm_up_;
  std::size_t clients_ = 0;
  Rival rival_;
};

}  // namespace xatm::bench
