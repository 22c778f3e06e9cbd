// The job in scripts/console. It trades steadily, and gets into several kinds of trouble on
// purpose. It reads ./xatm.toml, needs the tables of scene.sh, and runs until it is killed.

#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <xatm/flex/flex.hpp>

namespace {

using namespace std::chrono_literals;
using xatm::Branch;
using xatm::Transaction;
using xatm::flex::Call;
using xatm::flex::Delivery;

// The payload is an order's id and its courier. It never turns back, so it is parked if the courier
// stays closed.
xatm::flex::Saga shipping() {
  const auto pack = [](Branch& orders, const Call& call) {
    orders.exec("INSERT INTO parcel VALUES (?, 'packed')", call.payload[0]);
  };
  const auto book = [](Branch& ledger, const Call& call) {
    if (ledger.exec("UPDATE courier SET bookings = bookings + 1 WHERE name = $1 AND is_open",
                    call.payload[1]) == 0) {
      throw std::runtime_error{"the courier " + call.payload[1].as<std::string>() + " is closed"};
    }
  };
  const auto send = [](Branch& orders, const Call& call) {
    orders.exec("UPDATE parcel SET state = 'sent' WHERE id = ?", call.payload[0]);
  };
  return {.name = "ship",
          .steps = {{"pack", "orders", pack}, {"book", "ledger", book}, {"send", "orders", send}},
          .recovery = xatm::flex::Saga::Recovery::forward};
}

void ship(xatm::flex::Runner& runner, int order, const char* courier) {
  static_cast<void>(
      runner.run("ship", {order, courier}, {.label = "order " + std::to_string(order)}));
}

void file_receipt(Branch& ledger, const Delivery& sale) {
  if (sale.payload.empty()) {
    throw std::runtime_error{"the receipt has no amount"};
  }
  ledger.exec("UPDATE till SET cents = cents + $1 WHERE name = 'filed'", std::stoi(sale.payload));
}

void sell(xatm::Manager& manager) {
  manager.run({.label = "sale"}, [](Transaction& tx) {
    tx.on("orders").exec("UPDATE till SET cents = cents - 25 WHERE name = 'sales'");
    tx.on("ledger").exec("UPDATE till SET cents = cents + 25 WHERE name = 'sales'");
  });
}

// Locks a row, and waits for something that never comes.
void hang(xatm::Manager& manager, const std::stop_token& stop) {
  try {
    manager.run({.label = "stocktake"}, [&](Transaction& tx) {
      tx.on("ledger").exec("UPDATE till SET cents = 0 WHERE name = 'stock'");
      std::cout << "hung" << std::endl;
      while (!stop.stop_requested()) {
        std::this_thread::sleep_for(100ms);
      }
      throw std::runtime_error{"the stocktake was interrupted"};
    });
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
}

[[noreturn]] void play() {
  xatm::Manager manager{xatm::Config::load("xatm.toml")};

  xatm::flex::Runner hasty{manager, {.sagas = {shipping()}, .retry = {.attempts = 2}}};
  xatm::flex::Runner patient{manager, {.sagas = {shipping()}, .retry = {.attempts = 1000}}};
  ship(hasty, 1041, "Northwind");
  ship(patient, 1042, "Albatross");

  // Nobody consumes for the group "mailer", so it falls behind.
  const xatm::flex::Outbox outbox{manager, "orders"};
  const xatm::flex::Consumer mailer{
      manager, {"receipts", "mailer", "ledger"}, file_receipt, {.threads = 0}};
  const xatm::flex::Consumer books{
      manager, {"receipts", "books", "ledger"}, file_receipt, {.retry = {.attempts = 2}}};
  const auto post = [&](const char* cents) {
    manager.run([&](Transaction& tx) {
      outbox.post(tx.on("orders"), {.topic = "receipts", .payload = cents});
    });
  };
  post("");

  const std::jthread stocktake{[&](const std::stop_token& stop) { hang(manager, stop); }};

  for (;;) {
    try {
      post("250");
      for (int sale = 0; sale < 10; ++sale) {
        std::this_thread::sleep_for(100ms);
        sell(manager);
      }
      hasty.reconcile(0ms);  // It would otherwise obey an operator only each recovery_interval.
    } catch (const xatm::Error& error) {
      std::cerr << error.what() << '\n';
      std::this_thread::sleep_for(1s);
    }
  }
}

}  // namespace

int main() {
  try {
    play();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
