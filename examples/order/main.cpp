// Three customers: one pays, one orders what is sold out, and one pays too late. It reads
// ./xatm.toml, and needs the tables of orders.sql and ledger.sql; see docs/guide/patterns.md.

#include <iostream>
#include <thread>

#include "shop.hpp"

namespace {

using namespace std::chrono_literals;

void tell(const char* what, const xatm::flex::Outcome& outcome) {
  std::cout << what << ": " << (outcome.done() ? "done" : outcome.reason) << std::endl;
}

// Messages work in the background, so holds are released a little later.
void await_release(xatm::Manager& manager, std::int64_t id) {
  for (int look = 0; look < 600; ++look) {
    bool held = false;
    manager.run({.read_only = {"orders", "ledger"}}, [&](xatm::Transaction& tx) {
      held = !tx.on("orders").query("SELECT 1 FROM coupon WHERE held_by = ?", id).empty() ||
             !tx.on("ledger").query("SELECT 1 FROM stock_hold WHERE purchase = $1", id).empty();
    });
    if (!held) {
      std::cout << "order " << id << " holds nothing any more" << std::endl;
      return;
    }
    std::this_thread::sleep_for(50ms);
  }
  throw std::runtime_error{"the holds were not released in time; see `xatm status`"};
}

}  // namespace

int main() {
  try {
    xatm::Manager manager{xatm::Config::load("xatm.toml"),
                          [](const xatm::Event& event) { std::cerr << event.message << '\n'; }};
    Shop shop{manager, 2s};

    tell("ada orders a lamp", shop.place({1, "ada", "lamp", "SPRING", 4000}));
    tell("ada pays", shop.pay(1));

    tell("bob orders a desk", shop.place({2, "bob", "desk", "SUMMER", 9000}));
    await_release(manager, 2);

    tell("cyd orders a lamp", shop.place({3, "cyd", "lamp", "AUTUMN", 4000}));
    await_release(manager, 3);
    tell("cyd pays", shop.pay(3));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
