#include "admin/batches.hpp"

#include <algorithm>

namespace xatm::detail {
namespace {

void add_failures(const Records& records, BatchStatus& batch) {
  using Fate = BatchStatus::Failure::Fate;
  const auto all = [&](RunRecords::Kind kind) {
    return RunRecords{kind, batch.run.id}.all(records);
  };
  const auto add = [&](BatchStatus::Failure failure) {
    if (++batch.set_aside <= BatchStatus::most_failures) {
      batch.failures.push_back(std::move(failure));
    }
  };
  const auto done = all(RunRecords::Kind::done);
  for (const auto& failed : all(RunRecords::Kind::failures)) {
    const auto after =
        std::ranges::upper_bound(done, failed.number, {}, &RunRecords::Entry::number);
    if (after == done.begin() || decode<std::uint64_t>(std::prev(after)->bytes) <= failed.number) {
      add({failed.number + 1, failed.bytes, Fate::tried_again});
    }
  }
  for (const auto& entry : all(RunRecords::Kind::rejects)) {
    const auto reject = decode<RejectRecord>(entry.bytes);
    add({reject.number, reject.cause, Fate::closed});
  }
}

}  // namespace

std::vector<BatchStatus> unfinished_batches(const Scan& scan) {
  if (!scan.state) {
    return {};
  }
  return scan.log->read([&](const Records& records) {
    std::vector<BatchStatus> batches;
    for (const auto& [name, run] : tables::batches.all(records)) {
      if (run.done == run.total) {
        continue;
      }
      BatchStatus& batch = batches.emplace_back(BatchStatus{name, run});
      for (const auto& entry : RunRecords{RunRecords::Kind::shares, run.id}.all(records)) {
        const auto share = decode<ShareRecord>(entry.bytes);
        if (scan.owners.is_dead(share.owner)) {
          continue;
        }
        ++batch.copies;
        if (share.items_per_hour > 0 && !share.items.empty()) {
          batch.items_per_second =
              batch.items_per_second.value_or(0) + static_cast<double>(share.items_per_hour) / 3600;
        }
      }
      add_failures(records, batch);
    }
    return batches;
  });
}

}  // namespace xatm::detail
