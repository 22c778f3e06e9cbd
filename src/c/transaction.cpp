#include "c/transaction.hpp"

#include "c/errors.hpp"
#include "c/values.hpp"

using namespace xatm;
using namespace xatm::c;

namespace {

xatm_receipt receipt_of(const Receipt& receipt) {
  xatm_receipt plain{{}, receipt.already_done ? 1 : 0, receipt.pending.size()};
  receipt.id.copy(std::begin(plain.id), sizeof plain.id - 1);
  return plain;
}

xatm_status on_branch(xatm_tx* tx, const char* resource,
                      const std::function<void(const Branch&)>& step) {
  if (tx == nullptr) {
    return guarded([&] { static_cast<void>(required(tx, "the transaction")); });
  }
  return tx->attempt([&] { step(tx->transaction.on(required(resource, "the resource"))); });
}

xatm_status finish(xatm_tx* tx, const std::function<void(Transaction&)>& end) {
  return guarded([&] {
    if (!required(tx, "the transaction")->own) {
      throw Error{Errc::usage, "that transaction is not from xatm_begin()",
                  "return from its callback, or end it through tx.h"};
    }
    const std::unique_ptr<xatm_tx> freed{tx};
    end(freed->transaction);
  });
}

}  // namespace

Options xatm::c::options_of(const xatm_options* options) {
  const xatm_options given = options != nullptr ? *options : xatm_options{};
  if (static_cast<unsigned>(given.isolation) > XATM_STRICT) {
    throw Error{Errc::usage, "the options name no isolation level", "fill them with zeros first"};
  }
  return {.label = or_empty(given.label),
          .once = or_empty(given.once),
          .timeout = given.timeout_ms != 0
                         ? std::optional{std::chrono::milliseconds{given.timeout_ms}}
                         : std::nullopt,
          .isolation = static_cast<Isolation>(given.isolation),
          .fingerprint = or_empty(given.fingerprint)};
}

xatm_status xatm_tx::attempt(const std::function<void()>& step) noexcept {
  return guarded([&] {
    try {
      step();
    } catch (...) {
      if (!failure) {
        failure = std::current_exception();
        transaction.before_commit([thrown = failure] { std::rethrow_exception(thrown); });
      }
      throw;
    }
  });
}

void xatm_tx::take_verdict(int verdict) const {
  if (verdict != 0 && failure) {
    std::rethrow_exception(failure);
  }
  if (verdict != 0) {
    throw Rejected{"the work returned " + std::to_string(verdict)};
  }
}

const char* xatm_version() {
  return version().data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal
}

xatm_status xatm_open(const char* config_file, xatm_listener* listener, void* context,
                      xatm_manager** manager) {
  hand_out(manager, nullptr);
  return guarded([&] {
    xatm_manager*& place = *required(manager, "the place for the manager");
    const EventSink sink = [listener, context](const Event& event) {
      if (listener != nullptr) {
        listener(event.message.c_str(), context);
      }
    };
    place = new xatm_manager{Manager{Config::load(required(config_file, "the file's name")), sink}};
  });
}

void xatm_close(xatm_manager* manager) { delete manager; }

xatm_status xatm_run(xatm_manager* manager, const xatm_options* options, xatm_work* work,
                     void* context, xatm_receipt* receipt) {
  return guarded([&] {
    const auto call = [&](Transaction& transaction) {
      xatm_tx tx{transaction};
      tx.take_verdict(required(work, "the work")(&tx, context));
    };
    hand_out(receipt,
             receipt_of(required(manager, "the manager")->manager.run(options_of(options), call)));
  });
}

xatm_status xatm_begin(xatm_manager* manager, const xatm_options* options, xatm_tx** tx) {
  hand_out(tx, nullptr);
  return guarded([&] {
    xatm_tx*& place = *required(tx, "the place for the transaction");
    auto own = std::make_unique<Transaction>(
        required(manager, "the manager")->manager.begin(options_of(options)));
    place = new xatm_tx{*own, std::move(own)};
  });
}

xatm_status xatm_commit(xatm_tx* tx, xatm_receipt* receipt) {
  return finish(tx, [&](Transaction& own) { hand_out(receipt, receipt_of(own.commit())); });
}

xatm_status xatm_rollback(xatm_tx* tx) {
  return finish(tx, [](Transaction& own) { own.rollback(); });
}

int xatm_already_done(const xatm_tx* tx) {
  return tx != nullptr && tx->transaction.already_done() ? 1 : 0;
}

int xatm_reject(xatm_tx* tx, const char* reason) {
  const auto reject = [&] { throw Rejected{or_empty(reason)}; };
  return tx != nullptr ? tx->attempt(reject) : guarded(reject);
}

xatm_status xatm_exec(xatm_tx* tx, const char* resource, const char* sql, const xatm_value* values,
                      size_t count, uint64_t* matched) {
  return on_branch(tx, resource, [&](const Branch& branch) {
    hand_out(matched, branch.exec(required(sql, "the SQL"), values_of(values, count)));
  });
}

xatm_status xatm_query(xatm_tx* tx, const char* resource, const char* sql, const xatm_value* values,
                       size_t count, xatm_rows** rows) {
  hand_out(rows, nullptr);
  return on_branch(tx, resource, [&](const Branch& branch) {
    auto all = std::make_unique<xatm_rows>();
    branch.stream(required(sql, "the SQL"), values_of(values, count),
                  [&](const Row& row) { all->add(row.values()); });
    if (rows != nullptr) {
      *rows = all.release();
    }
  });
}

xatm_status xatm_enlist(xatm_tx* tx, const char* resource) {
  return on_branch(tx, resource, [](const Branch& /*begun*/) {});
}

xatm_status xatm_write_file(xatm_tx* tx, const char* resource, const char* name,
                            xatm_if_exists if_exists, const void* data, size_t size) {
  return on_branch(tx, resource, [&](const Branch& branch) {
    const auto file = tx->files.try_emplace({resource, required(name, "the name")}, branch, name,
                                            IfExists{if_exists == XATM_REPLACE});
    if (size > 0) {
      file.first->second.write({static_cast<const char*>(required(data, "the data")), size});
    }
  });
}
