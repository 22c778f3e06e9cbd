// Moves what each account on "orders" holds above 1,000.00 to its account on "ledger", once for
// each run's name. docs/guide/tutorial.md runs it.

#include <iostream>
#include <vector>
#include <xatm/xatm.hpp>

namespace {

constexpr std::int64_t kept_cents = 100'000;

void settle(xatm::Transaction& tx, std::span<const xatm::Values> accounts) {
  std::vector<xatm::Values> moves;
  for (const xatm::Values& account : accounts) {
    const auto [id, cents] = xatm::unpack<int, std::int64_t>(account);
    moves.push_back({cents - kept_cents, id});
  }
  tx.on("orders").exec_many("UPDATE account SET cents = cents - ? WHERE id = ?", moves);
  tx.on("ledger").expect(1).exec_many("UPDATE account SET cents = cents + $1 WHERE id = $2", moves);
  tx.on("ledger").insert("posting", {"cents", "target"}, moves);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: settle RUN\n";
    return 2;
  }
  try {
    xatm::Manager tm{xatm::Config::load("xatm.toml")};
    const xatm::Summary summary = tm.run_batch({.name = argv[1],
                                                .work = settle,
                                                .from = xatm::TableInput{.resource = "orders",
                                                                         .table = "account",
                                                                         .columns = {"id", "cents"},
                                                                         .where = "cents > ?",
                                                                         .values = {kept_cents}}});
    std::cout << summary.applied << " settled, " << summary.already_done << " already done\n";
  } catch (const xatm::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
