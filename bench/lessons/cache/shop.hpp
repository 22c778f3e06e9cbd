#pragma once

#include <atomic>
#include <optional>
#include <random>

#include "lessons/cache/invalidator.hpp"
#include "lessons/kit/context.hpp"
#include "redis/connection.hpp"

namespace xatm::bench::cache {

enum class Strategy : std::uint8_t { delete_after, double_delete, binlog };

struct Weather {
  /// The mean of the exponential time from a reader's query to its filling of the cache.
  Milliseconds stall{};
  double failing_deletes = 0;  ///< Their share. Only the queue tries one again.
};

struct Trade {
  std::size_t rows = 20;
  double writes_per_second = 100;
  Milliseconds turn{};
  Milliseconds second_delete{};
  Milliseconds expiry{};
};

/// Rows on the sandbox's `binlog` server, cached in its `redis1` by whoever misses them.
class Shop {
 public:
  Shop(const Servers& servers, const Sandbox& sandbox);

  /// Reads every row about once a millisecond, while rows are written at random. Its counters are
  /// stale_percent of the reads, spells_per_100 writes, and median_ms and longest_ms of a spell.
  Figures take_turn(const Trade& trade, Strategy strategy, const Weather& weather,
                    std::size_t seed);

 private:
  class Turn;

  Session database_;
  detail::redis::Connection cache_;
  std::size_t followed_writes_ = 0;
  std::atomic<double> failing_deletes_ = 0;
  detail::redis::Connection consumers_cache_;
  std::mt19937 consumers_dice_{1};
  std::optional<Invalidator> invalidator_;
};

}  // namespace xatm::bench::cache
