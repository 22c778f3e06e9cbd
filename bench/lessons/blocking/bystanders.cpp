#include "lessons/blocking/bystanders.hpp"

#include "harness/stop.hpp"

namespace xatm::bench::blocking {

Bystanders::Bystanders(Neighbour& neighbour, const Bank& bank, std::size_t per_database,
                       Milliseconds lap)
    : accounts_{bank.accounts()}, pause_{lap / static_cast<double>(accounts_)} {
  const auto count = static_cast<std::int64_t>(per_database);
  std::vector<std::pair<Visitor, std::int64_t>> starts;
  for (const Leg& leg : bank.legs()) {
    for (std::int64_t index = 0; index < count; ++index) {
      starts.emplace_back(neighbour.visitor(leg), index * accounts_ / count);
    }
  }
  try {
    for (const auto& start : starts) {
      walks_.push_back(std::async(std::launch::async,
                                  [this, start] { return walk(start.first, start.second); }));
    }
  } catch (...) {
    stopping_ = true;
    throw;
  }
}

std::vector<Wait> Bystanders::walk(const Visitor& visit, std::int64_t account) const {
  std::vector<Wait> waits;
  for (; !stopping_; account = (account + 1) % accounts_) {
    std::optional<Instant> since;
    visit(account, [&] { since = since.value_or(Clock::now()); });
    if (since) {
      waits.push_back({account, *since, Clock::now()});
    }
    pause_for(pause_);
  }
  return waits;
}

std::vector<Wait> Bystanders::finish() {
  stopping_ = true;
  std::vector<Wait> all;
  for (auto& one : walks_) {
    const std::vector<Wait> waits = one.get();
    all.insert(all.end(), waits.begin(), waits.end());
  }
  return all;
}

}  // namespace xatm::bench::blocking
