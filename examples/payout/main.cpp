// Pays each due invoice once: a debit on "orders", a posting on "ledger", and a line in a file for
// the bank on "out". Kill it at any moment and run it again, and the three agree.

#include <iostream>
#include <string>
#include <xatm/xatm.hpp>

namespace {

void pay(xatm::Transaction& tx, std::span<const xatm::Values> invoices) {
  const std::string name = "payments-" + invoices.front()[0].as<std::string>() + ".txt";
  const xatm::NewFile file{tx.on("out"), name};
  std::int64_t total = 0;
  for (const xatm::Values& invoice : invoices) {
    const auto [id, cents] = xatm::unpack<std::int64_t, std::int64_t>(invoice);
    file.write("PAY " + std::to_string(id) + ' ' + std::to_string(cents) + '\n');
    total += cents;
  }
  file.write("TOTAL " + std::to_string(total) + '\n');
  tx.on("orders").expect(1).exec("UPDATE account SET cents = cents - ? WHERE id = 7", total);
  tx.on("ledger").insert("payment", {"invoice", "cents"}, invoices);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: payout RUN\n";
    return 2;
  }
  try {
    xatm::Manager tm{xatm::Config::load("xatm.toml")};
    const xatm::Summary summary =
        tm.run_batch({.name = argv[1],
                      .work = pay,
                      .chunk_size = 10,
                      .from = xatm::TableInput{.resource = "orders",
                                               .table = "invoice",
                                               .columns = {"id", "cents"},
                                               .then = xatm::TableInput::Then::delete_rows}});
    std::cout << summary.applied << " paid, " << summary.already_done << " already done\n";
  } catch (const xatm::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
