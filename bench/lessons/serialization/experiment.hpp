#pragma once

#include <array>
#include <string>
#include <vector>

#include "lessons/kit/context.hpp"
#include "lessons/serialization/workload.hpp"

namespace xatm::bench::serialization {

struct Level {
  Isolation isolation;
  const char* name;
};
inline constexpr Level read_committed{Isolation::read_committed, "read_committed"};
inline constexpr Level repeatable_read{Isolation::repeatable_read, "repeatable_read"};
inline constexpr Level serializable{Isolation::serializable, "serializable"};
inline constexpr Level strict{Isolation::strict, "strict"};
inline constexpr std::array levels{read_committed, repeatable_read, serializable, strict};

struct Scene {
  Sharing sharing;
  const char* name;
  const char* label;
};
inline constexpr Scene apart{Sharing::nowhere, "apart", "No row shared"};
inline constexpr Scene on_mysql{Sharing::mysql, "mysql", "Rows shared on MySQL"};
inline constexpr Scene on_postgres{Sharing::postgres, "postgres", "Rows shared on PostgreSQL"};
inline constexpr std::array scenes{apart, on_mysql, on_postgres};

/// The flexible patterns take no level. Local commits show what one costs without XA.
inline constexpr std::array patterns{Pattern::xa, Pattern::local};

/// Strict is a promise about global transactions, which local commits are not.
inline bool applies(Pattern pattern, const Level& level) {
  return pattern == Pattern::xa || level.isolation != Isolation::strict;
}

struct Results {
  /// Beside a Tally's counters: `waiting_ms` and `lost_ms` for each transfer done, and of all
  /// attempts the `abort_percent` and the `deadlock_percent`.
  Standings standings{};
  std::vector<std::string> caveats{};

  [[nodiscard]] report::Spread of(Pattern pattern, const Level& level, const Scene& scene,
                                  const std::string& counter) const;
};

Results measure(Context& context);

}  // namespace xatm::bench::serialization
