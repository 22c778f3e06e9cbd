#pragma once

#include <atomic>
#include <cstddef>
#include <future>
#include <vector>

#include "lessons/blocking/visitor.hpp"

namespace xatm::bench::blocking {

/// One session's wait for a lock.
struct Wait {
  std::int64_t account = 0;
  Instant from{};
  Instant to{};
};

/// Sessions that go round all of a bank's accounts, evenly spaced, each on a thread of its own.
class Bystanders {
 public:
  /// `lap` is the time that one spends pausing on its way round. `neighbour` must outlive this.
  Bystanders(Neighbour& neighbour, const Bank& bank, std::size_t per_database, Milliseconds lap);
  ~Bystanders() { stopping_ = true; }

  /// Lets each end its visit, however long it must wait. Throws what a visit threw.
  std::vector<Wait> finish();

 private:
  [[nodiscard]] std::vector<Wait> walk(const Visitor& visit, std::int64_t account) const;

  std::int64_t accounts_;
  Milliseconds pause_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::future<std::vector<Wait>>> walks_;  // last, since their destructors join
};

}  // namespace xatm::bench::blocking
