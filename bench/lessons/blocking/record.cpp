#include "lessons/blocking/record.hpp"

#include <algorithm>

namespace xatm::bench::blocking {

report::Spread Record::over_rounds(const std::function<double(const Episode&)>& of) const {
  std::vector<double> samples(episodes.size());
  std::ranges::transform(episodes, samples.begin(), of);
  return report::Spread::of(samples);
}

report::Spread Record::blocked_at_restart() const {
  return over_rounds([](const Episode& episode) {
    return static_cast<double>(episode.blocked_at(episode.restarted));
  });
}

report::Spread Record::missing_cents_at_restart() const {
  return over_rounds([](const Episode& episode) {
    return static_cast<double>(episode.missing_cents_at(episode.restarted));
  });
}

report::Spread Record::longest_wait_ms() const {
  return over_rounds([](const Episode& episode) { return episode.longest_wait().count(); });
}

report::Spread Record::exposed_ms() const {
  return over_rounds([](const Episode& episode) { return episode.exposed().count(); });
}

report::Spread Record::recovery_ms() const {
  return over_rounds([](const Episode& episode) {
    return Milliseconds{episode.recovered - episode.restarted}.count();
  });
}

}  // namespace xatm::bench::blocking
