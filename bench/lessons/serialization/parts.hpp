#pragma once

#include "lessons/kit/context.hpp"
#include "lessons/serialization/levels.hpp"
#include "report/model.hpp"

namespace xatm::bench::serialization {

/// Anomalies beside goodput, as clients and contention grow.
report::Findings count_anomalies(Context& context);
/// What each level costs a plain transfer, on disjoint rows and on hot ones.
report::Findings price_levels(Context& context);

/// Enough for every client to connect, and to have its statements prepared.
inline constexpr Milliseconds warm_up{150};

/// A level that keeps this share of a weaker one's goodput is held not to lose concurrency.
inline constexpr double fair_share = 0.7;

/// Whether a share fell short of fair_share in every round, in none, or only in some.
inline report::Answer falls_short(const report::Spread& share) {
  if (share.highest < fair_share) {
    return report::Answer::yes;
  }
  return share.lowest >= fair_share ? report::Answer::no : report::Answer::too_close;
}

}  // namespace xatm::bench::serialization
