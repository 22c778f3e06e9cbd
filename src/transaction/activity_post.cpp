#include "transaction/activity_post.hpp"

#include <algorithm>

namespace xatm::detail {

void ActivityPost::measure() {
  const Metrics now = meter_.read();
  const Histogram& times = now.transaction_time;
  const Histogram& before = counted_.transaction_time;
  const std::uint64_t count = times.count - before.count;
  std::size_t bucket = 0;
  while (bucket + 1 < times.buckets.size() &&
         100 * (times.buckets[bucket].count - before.buckets[bucket].count) < 99 * count) {
    ++bucket;
  }
  const Timestamp from = std::exchange(counted_at_, wall_time());
  activity_.recent = {from,
                      counted_at_,
                      now.committed - counted_.committed,
                      now.rolled_back - counted_.rolled_back,
                      static_cast<std::uint64_t>((times.sum - before.sum).count()) /
                          std::max<std::uint64_t>(count, 1),
                      static_cast<std::uint64_t>(times.buckets.at(bucket).at_most.count())};
  if (activity_.recent.committed + activity_.recent.rolled_back == 0) {
    activity_.recent = {};
  }
  counted_ = now;
}

void ActivityPost::update(std::vector<OpenTransaction> open, std::vector<std::string> unfinished) {
  activity_.open = std::move(open);
  activity_.unfinished = std::move(unfinished);
  if (const Deadline now = Clock::now(); now >= next_measure_) {
    next_measure_ = now + period;
    measure();
  }
  const bool is_empty =
      activity_.open.empty() && activity_.unfinished.empty() && activity_.recent.to == Timestamp{};
  board_->post(is_empty ? "" : encode(activity_));
  if (!is_empty && !std::exchange(has_posted_, true)) {
    static_cast<void>(board_->read(Board::Dead::remove));
  }
}

}  // namespace xatm::detail
