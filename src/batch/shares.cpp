#include "batch/shares.hpp"

#include <algorithm>

namespace xatm::detail {
namespace {

/// A share takes about this long. So its write to the log costs little, and copies end together.
constexpr Millis share_time{100};
constexpr std::size_t most_chunks_per_share = 64;
constexpr Millis pace_time{1000};
constexpr Millis poll_interval{20};

/// The first part of `range` that lies in none of `taken`, which is sorted.
ItemRange first_free(ItemRange range, const std::vector<ItemRange>& taken) {
  for (const ItemRange& other : taken) {
    if (other.begin > range.begin) {
      return {range.begin, std::min(range.end, other.begin)};
    }
    range.begin = std::clamp(other.end, range.begin, range.end);
  }
  return range;
}

}  // namespace

struct Shares::Found {
  std::vector<ItemRange> done;
  std::vector<ItemRange> chunks;
};

Shares::Shares(Coordinator& coordinator, const Input& input, const BatchRecord& run,
               std::size_t chunk_size, std::function<void(ItemRange)> on_done)
    : coordinator_{coordinator},
      input_{input},
      run_{run.id},
      chunk_size_{chunk_size},
      on_done_{std::move(on_done)} {
  if (run.total > 0) {
    todo_.emplace(0, run.total);
  }
}

Shares::~Shares() {
  try {
    coordinator_.records().write([key = shares_.key(own_number_)](Records& records) {
      if (records.get(key)) {
        records.erase(key);
      }
    });
  } catch (const std::exception&) {
    // Others take it over when this process ends, or after owner_timeout.
  }
}

std::optional<ItemRange> Shares::next(const std::function<bool()>& stopping) {
  const auto turn = turnstile_.enter();
  while (!stopping() && chunks_.empty() && !todo_.empty()) {
    if (!take_share()) {
      sleep_until(Clock::now() + poll_interval);
    }
  }
  if (stopping() || chunks_.empty()) {
    return std::nullopt;
  }
  const std::lock_guard lock{mutex_};
  busy_.push_back(chunks_.front());
  chunks_.pop_front();
  return busy_.back();
}

void Shares::finish(ItemRange chunk) {
  const std::lock_guard lock{mutex_};
  std::erase(busy_, chunk);
}

std::set<Epoch> Shares::dead_copies() {
  std::set<Epoch> dead;
  for (const auto& entry :
       coordinator_.records().read([&](const Records& records) { return shares_.all(records); })) {
    const Epoch owner = decode<ShareRecord>(entry.bytes).owner;
    if (owner != coordinator_.owner().epoch && !coordinator_.membership().is_alive(owner)) {
      dead.insert(owner);
      coordinator_.recovery().wake();  // since its prepared branches may lock the same rows
    }
  }
  return dead;
}

std::vector<ItemRange> Shares::taken_by_others(Records& records,
                                               const std::set<Epoch>& dead) const {
  std::vector<ItemRange> taken;
  for (const auto& entry : shares_.all(records)) {
    const auto share = decode<ShareRecord>(entry.bytes);
    if (dead.contains(share.owner)) {
      records.erase(shares_.key(entry.number));
    } else if (entry.number != own_number_) {
      taken.insert(taken.end(), share.items.begin(), share.items.end());
    }
  }
  std::ranges::sort(taken, {}, &ItemRange::begin);
  return taken;
}

Shares::Found Shares::search(const Records& records, const std::vector<ItemRange>& taken) const {
  Found found;
  for (const auto& [first, end] : todo_) {
    for (std::uint64_t begin = first; begin < end;) {
      const ItemRange gap = first_gap(records, run_, {begin, end});
      if (gap.begin > begin) {
        found.done.push_back({begin, gap.begin});
      }
      for (ItemRange free = first_free(gap, taken);
           free.size() > 0 && found.chunks.size() < chunks_per_share_;) {
        found.chunks.push_back({free.begin, input_.chunk_end(records, run_, free, chunk_size_)});
        free.begin = found.chunks.back().end;
      }
      if (!found.chunks.empty()) {
        return found;
      }
      begin = gap.end;
    }
  }
  return found;
}

void Shares::cross_off(ItemRange range) {
  const auto around = std::prev(todo_.upper_bound(range.begin));
  if (const std::uint64_t end = std::exchange(around->second, range.begin); range.end < end) {
    todo_.emplace(range.end, end);
  }
  if (around->first == around->second) {
    todo_.erase(around);
  }
}

void Shares::note_pace(Deadline::duration share_took) {
  if (share_took < share_time / 2) {
    chunks_per_share_ = std::min(2 * chunks_per_share_, most_chunks_per_share);
  } else if (share_took > share_time) {
    chunks_per_share_ -= chunks_per_share_ / 2;
  }
  paced_for_ += share_took;
  if (paced_for_ >= pace_time) {
    items_per_hour_ = static_cast<std::uint64_t>(
        static_cast<double>(std::exchange(paced_items_, 0)) *
        (std::chrono::hours{1} / std::chrono::duration<double>{std::exchange(paced_for_, {})}));
  }
}

bool Shares::take_share() {
  const Deadline now = Clock::now();
  if (const auto last = std::exchange(last_share_, std::nullopt)) {
    last_news_ = now;
    note_pace(now - *last);
  }
  const std::set<Epoch> dead = dead_copies();
  // A copy that lives and gets nowhere may have been stopped.
  const bool stalled = now - last_news_ > coordinator_.config().owner_timeout;
  std::unique_lock lock{mutex_};
  const std::vector<ItemRange> busy = busy_;
  lock.unlock();
  Found found;
  coordinator_.records().write([&](Records& records) {
    const std::vector<ItemRange> taken = taken_by_others(records, dead);
    found = search(records, stalled ? std::vector<ItemRange>{} : taken);
    ShareRecord own{coordinator_.owner().epoch, busy, items_per_hour_};
    own.items.insert(own.items.end(), found.chunks.begin(), found.chunks.end());
    const std::string key = shares_.key(own_number_);
    if (const std::string bytes = encode(own); records.get(key) != bytes) {
      records.put(key, bytes);
    }
    if (!found.done.empty() || !found.chunks.empty()) {
      records.rely_on();
    }
  });
  for (const ItemRange& done : found.done) {
    cross_off(done);
    on_done_(done);
    last_news_ = now;
  }
  for (const ItemRange& chunk : found.chunks) {
    cross_off(chunk);
    chunks_.push_back(chunk);
    paced_items_ += chunk.size();
    last_share_ = Clock::now();
  }
  return !chunks_.empty() || todo_.empty();
}

}  // namespace xatm::detail
