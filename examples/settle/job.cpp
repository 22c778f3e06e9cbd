#include "job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <stdexcept>
#include <stop_token>

namespace settle {
namespace {

/// The places of an item's values.
enum Field : std::uint8_t { from, to, cents, reference };

using Items = std::span<const xatm::Values>;

/// Some values of each item, sorted by the account among them. Every worker then locks "orders"
/// before "ledger" and low accounts before high ones, so that no two can deadlock.
std::vector<xatm::Values> by_account(Items items, Field account, const std::vector<Field>& fields) {
  std::vector<std::pair<std::int64_t, std::size_t>> order;
  for (const xatm::Values& item : items) {
    order.emplace_back(item[account].as<std::int64_t>(), order.size());
  }
  std::sort(order.begin(), order.end());
  std::vector<xatm::Values> rows(items.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const Field field : fields) {
      rows[row].push_back(items[order[row].second][field]);
    }
  }
  return rows;
}

// xatm halves a chunk that throws until one item stands alone, and reports only that failure. So
// these two need to describe only a chunk's first item.

std::runtime_error no_account(std::string_view resource, const xatm::Value& account) {
  return std::runtime_error{fmt::format("{} has no account {}", resource, account.as<int>())};
}

std::runtime_error cannot_debit(const xatm::Branch& orders, const xatm::Values& item) {
  const xatm::Result held = orders.query("SELECT cents FROM account WHERE id = ?", item[from]);
  if (held.empty()) {
    return no_account("orders", item[from]);
  }
  return std::runtime_error{fmt::format(
      "account {} on orders holds {}, too little for {}", item[from].as<int>(),
      format_cents(held[0][0].as<std::int64_t>()), format_cents(item[cents].as<std::int64_t>()))};
}

std::atomic<bool> terminated = false;

void note_sigterm(int /*signal*/) { terminated = true; }

}  // namespace

void run_job(xatm::Manager& manager, xatm::Batch batch, const TransferFile& file, Report& report) {
  batch.input = [&](const xatm::Batch::Emit& emit) {
    read_transfers(file, [&](std::uint64_t line, const Transfer& transfer) {
      report.add_item(line);  // Kept out of the item, or a blank row would make it other input.
      emit({transfer.from, transfer.to, transfer.cents, transfer.reference});
    });
    static_cast<void>(std::signal(SIGTERM, note_sigterm));  // From here on there is work to finish.
  };
  batch.work = [](xatm::Transaction& tx, Items items) {
    const xatm::Branch& orders = tx.on("orders");
    if (orders.exec_many("UPDATE account SET cents = cents - ? WHERE id = ? AND cents >= ?",
                         by_account(items, from, {cents, from, cents})) != items.size()) {
      throw cannot_debit(orders, items.front());
    }
    const xatm::Branch& ledger = tx.on("ledger");
    if (ledger.exec_many("UPDATE account SET cents = cents + $1 WHERE id = $2",
                         by_account(items, to, {cents, to})) != items.size()) {
      throw no_account("ledger", items.front()[to]);
    }
    ledger.exec_many("INSERT INTO posting VALUES ($1, $2, $3, $4)", items);
  };
  // Left alone, SIGTERM would end the process after the chunks under way, with no summary. A signal
  // handler may not ask for the stop itself, so `progress` does.
  std::stop_source stop;
  batch.stop = stop.get_token();
  batch.progress = [&](const xatm::Summary& summary) {
    report.update(summary);
    if (terminated) {
      stop.request_stop();
    }
  };
  report.update(manager.run_batch(batch));
}

}  // namespace settle
