#include "batch/batch_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "batch/blame.hpp"
#include "batch/sigterm.hpp"
#include "batch/spool.hpp"
#include "transaction/once.hpp"
#include "transaction/retry.hpp"

namespace xatm {

ItemFailed::ItemFailed(const Error& reason, FailedItem failed)
    : Error{reason}, failed_{std::make_shared<const FailedItem>(std::move(failed))} {}

namespace detail {
namespace {

void validate(const Batch& batch, const Config& config) {
  const auto require = [](bool holds, std::string cause, std::string remedy) {
    if (!holds) {
      throw Error{Errc::usage, std::move(cause), std::move(remedy)};
    }
  };
  require(!batch.name.empty() && batch.input && batch.work,
          "the batch lacks a name, an input or its work", "set all three");
  require_within("the batch's name", batch.name.size(), limits::run_name);
  require(batch.chunk_size >= 1 && batch.chunk_size <= limits::chunk,
          fmt::format("chunk_size is {}", batch.chunk_size),
          fmt::format("set it between 1 and {}", limits::chunk));
  require(batch.workers >= 1 && batch.workers <= config.pool_size,
          fmt::format("workers is {}", batch.workers),
          fmt::format("set it between 1 and pool_size, which is {}", config.pool_size));
  require(batch.options.once.empty(), "the batch has a once key",
          "leave it empty; the batch's name does that job");
  static_cast<void>(attributes_of(batch.options, config));
}

std::string preview(const Values& item) {
  std::string text;
  for (const Value& value : item) {
    text += (text.empty() ? "" : ", ") + (value.is_null() ? "NULL" : value.as<std::string>());
  }
  return printable(text.substr(0, 200));
}

class BatchRun {
 public:
  BatchRun(Coordinator& coordinator, const Batch& batch)
      : coordinator_{coordinator}, batch_{batch} {}

  Summary run() {
    batch_.input([this](const Values& item) { spool_.append(item); });
    spool_.rewind();
    summary_.total = spool_.size();
    enrol();
    work_until_stopped();
    if (summary_.remaining() > 0 && !batch_.stop.stop_requested()) {
      throw Error{Errc::interrupted,
                  fmt::format("SIGTERM stopped run '{}' with {} of {} items left", batch_.name,
                              summary_.remaining(), summary_.total),
                  "run the batch again to go on"};
    }
    summary_.pending = pending_items(coordinator_, id_);
    std::sort(
        summary_.set_aside.begin(), summary_.set_aside.end(),
        [](const FailedItem& one, const FailedItem& other) { return one.number < other.number; });
    return std::move(summary_);
  }

 private:
  struct Chunk {
    ItemRange range;
    std::vector<Values> items;
    [[nodiscard]] std::span<const Values> part(ItemRange wanted) const {
      return std::span{items}.subspan(wanted.begin - range.begin, wanted.size());
    }
  };

  void enrol() {
    coordinator_.recovery().require_trusted_log();
    // Always flushed, so that the progress read from here on is known to be on disk.
    coordinator_.records().write([&](Records& records) {
      const Timestamp now = wall_time();
      const auto known = tables::batches.get(records, batch_.name);
      const BatchRecord run = known.value_or(BatchRecord{
          make_id<BatchId>(random_bits()), spool_.size(), spool_.fingerprint(), 0, now, now});
      if (run.total != spool_.size() || run.fingerprint != spool_.fingerprint()) {
        throw Error{Errc::different_input,
                    fmt::format("run '{}' began with different input: {} items then, of which {} "
                                "are done, and {} now",
                                batch_.name, run.total, run.done, spool_.size()),
                    "give it the same input again, or use a new name for new work"};
      }
      if (!known) {  // in a hosted log, chunks change it without the write lock
        tables::batches.put(records, batch_.name, run);
      }
      records.touch();
      id_ = run.id;
    });
  }

  void work_until_stopped() {
    const SigtermWatch watch{coordinator_.config().reply_timeout};
    update([](Summary&) {});
    in_parallel(batch_.workers, [this](std::size_t) { work(); });
  }

  [[nodiscard]] bool stopping() const {
    return failed_ || batch_.stop.stop_requested() || SigtermWatch::arrived();
  }

  void work() {
    try {
      while (!stopping()) {
        const Chunk chunk = next_chunk();
        if (chunk.items.empty()) {
          return;
        }
        apply(chunk, chunk.range);
      }
    } catch (...) {
      failed_ = true;
      throw;
    }
  }

  template <class Change>
  void update(const Change& change) {
    const std::lock_guard lock{summary_mutex_};
    change(summary_);
    if (batch_.progress) {
      batch_.progress(summary_);
    }
  }

  /// The first part of `range` that is not done, counting what lies before it.
  ItemRange skip_done(ItemRange range) {
    RecordStore& log = coordinator_.records();
    ItemRange gap =
        log.read([&](const Records& records) { return first_gap(records, id_, range); });
    if (gap.begin > range.begin) {
      log.write([&](Records& records) {
        gap = first_gap(records, id_, range);
        records.rely_on();
      });
    }
    if (gap.begin > range.begin) {
      update([&](Summary& summary) { summary.already_done += gap.begin - range.begin; });
    }
    return gap;
  }

  Chunk next_chunk() {
    const auto turn = input_.enter();
    Chunk chunk{skip_done({position_, spool_.size()}), {}};
    chunk.range.end = std::min(chunk.range.end, chunk.range.begin + batch_.chunk_size);
    position_ = chunk.range.end;
    for (std::uint64_t index = chunk.range.begin; index < chunk.range.end; ++index) {
      chunk.items.push_back(spool_.read(index));
    }
    return chunk;
  }

  /// Applies what is not done of `range`, which another copy of the job may be working on too.
  /// A part that fails is halved until the item at fault stands alone.
  void apply(const Chunk& chunk, ItemRange range) {
    while (!stopping()) {
      const ItemRange gap = skip_done(range);
      if (gap.size() == 0) {
        return;
      }
      range.begin = gap.begin;
      std::optional<Error> fault;
      try {
        if (!commit(chunk, gap)) {
          continue;
        }
      } catch (const RolledBack& error) {
        if (!is_about_data(error)) {
          throw;
        }
        fault = error;
      } catch (const Error&) {
        throw;
      } catch (const std::exception& error) {
        if (!is_rejection(error)) {
          throw;
        }
        fault = Error{Errc::statement, error.what(), "correct the data"};
      }
      if (!fault) {
        update([&](Summary& summary) { summary.applied += gap.size(); });
      } else if (gap.size() == 1) {
        set_aside({gap.end, chunk.part(gap).front(), fault->cause()}, *fault);
      } else {
        const std::uint64_t middle = gap.begin + gap.size() / 2;
        apply(chunk, {gap.begin, middle});
        apply(chunk, {middle, gap.end});
      }
      range.begin = gap.end;
    }
  }

  /// False if another copy got to any of the items first, so that none was applied here.
  bool commit(const Chunk& chunk, ItemRange items) {
    Options options = batch_.options;
    if (options.label.empty()) {
      options.label = fmt::format("{} items {}-{}", batch_.name, items.begin + 1, items.end);
    }
    Attributes attributes = attributes_of(options, coordinator_.config());
    attributes.claim = ItemsClaim{batch_.name, id_, items};
    const auto count = [this](std::uint64_t Summary::*counter, std::uint64_t more) {
      const std::lock_guard lock{summary_mutex_};
      summary_.*counter += more;
    };
    const Receipt receipt = detail::run(
        coordinator_, options, attributes,
        [&](Transaction& tx) { batch_.work(tx, chunk.part(items)); },
        [&] { count(&Summary::retried, 1); });
    count(&Summary::pending, receipt.pending.empty() ? 0 : items.size());
    return !receipt.already_done;
  }

  void set_aside(const FailedItem& failed, const Error& fault) {
    update([&](Summary& summary) {
      if (summary.set_aside.size() >= batch_.max_set_aside) {
        throw ItemFailed{{fault.code(),
                          fmt::format("item {} of run '{}' ({}) failed: {}", failed.number,
                                      batch_.name, preview(failed.item), failed.cause),
                          "remove the cause and run the batch again, or raise max_set_aside",
                          fault.server_code()},
                         failed};
      }
      summary.set_aside.push_back(failed);
    });
  }

  Coordinator& coordinator_;
  const Batch& batch_;
  BatchId id_{};
  std::atomic<bool> failed_ = false;

  Turnstile input_{1};
  Spool spool_;
  std::uint64_t position_ = 0;

  std::mutex summary_mutex_;
  Summary summary_;
};

}  // namespace

Summary run_batch(Coordinator& coordinator, const Batch& batch) {
  validate(batch, coordinator.config());
  return BatchRun{coordinator, batch}.run();
}

}  // namespace detail
}  // namespace xatm
