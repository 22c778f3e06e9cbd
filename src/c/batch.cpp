#include "c/errors.hpp"
#include "c/transaction.hpp"
#include "c/values.hpp"

using namespace xatm;
using namespace xatm::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct xatm_input {
  const Batch::Emit& emit;
  std::exception_ptr failure{};  ///< It stops the run, lest an item be silently left out.
};

namespace {

Batch batch_of(const xatm_batch& given) {
  Batch batch{.name = or_empty(given.name),
              .max_set_aside = given.max_set_aside,
              .options = options_of(&given.options)};
  batch.chunk_size = given.chunk_size > 0 ? given.chunk_size : batch.chunk_size;
  batch.workers = given.workers > 0 ? given.workers : batch.workers;
  if (given.from_resource != nullptr || given.from_table != nullptr) {
    batch.from = {.resource = or_empty(given.from_resource),
                  .table = or_empty(given.from_table),
                  .where = or_empty(given.from_where),
                  .then = TableInput::Then{given.delete_rows != 0}};
  }
  if (given.input != nullptr) {
    batch.input = [&given](const Batch::Emit& emit) {
      xatm_input input{emit};
      const int verdict = given.input(&input, given.context);
      if (input.failure) {
        std::rethrow_exception(input.failure);
      }
      if (verdict != 0) {
        throw Rejected{"the input returned " + std::to_string(verdict)};
      }
    };
  }
  batch.work = [&given, work = required(given.work, "the work")](Transaction& transaction,
                                                                 std::span<const Values> items) {
    xatm_rows rows;
    for (const Values& item : items) {
      rows.add(item);
    }
    xatm_tx tx{transaction};
    const int verdict = work(&tx, &rows, given.context);
    tx.take_verdict(tx.failure ? 1 : verdict);
  };
  return batch;
}

}  // namespace

xatm_status xatm_emit(xatm_input* input, const xatm_value* item, size_t count) {
  return guarded([&] {
    xatm_input& into = *required(input, "the input");
    try {
      into.emit(values_of(item, count));
    } catch (...) {
      into.failure = std::current_exception();
      throw;
    }
  });
}

xatm_status xatm_run_batch(xatm_manager* manager, const xatm_batch* batch, xatm_summary* summary,
                           xatm_rows** set_aside) {
  hand_out(set_aside, nullptr);
  return guarded([&] {
    const Summary ended = required(manager, "the manager")
                              ->manager.run_batch(batch_of(*required(batch, "the batch")));
    hand_out(summary, {ended.total, ended.applied, ended.already_done, ended.pending,
                       ended.set_aside.size()});
    auto rows = std::make_unique<xatm_rows>();
    for (const FailedItem& failed : ended.set_aside) {
      Values row{failed.number, failed.cause};
      row.insert(row.end(), failed.item.begin(), failed.item.end());
      rows->add(std::move(row));
    }
    if (set_aside != nullptr) {
      *set_aside = rows.release();
    }
  });
}
