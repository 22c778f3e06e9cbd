// The yardstick for transfers.py: prints how many of its transfers one C++ thread makes a second.

#include <chrono>
#include <iostream>
#include <random>
#include <xatm/xatm.hpp>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "Usage: xatm_python_yardstick CONFIG SECONDS\n";
    return 2;
  }
  xatm::Manager tm{xatm::Config::load(argv[1])};
  std::mt19937 chance{std::random_device{}()};
  std::uniform_int_distribution<int> account{10, 10'009};
  const auto rate_over = [&](std::chrono::duration<double> turn) {
    const auto began = std::chrono::steady_clock::now();
    int count = 0;
    for (; std::chrono::steady_clock::now() - began < turn; ++count) {
      tm.run([&](xatm::Transaction& tx) {
        tx.on("orders").exec("UPDATE account SET cents = cents - 1 WHERE id = ?", account(chance));
        tx.on("ledger").exec("UPDATE account SET cents = cents + 1 WHERE id = $1", account(chance));
      });
    }
    return count / turn.count();
  };
  rate_over(std::chrono::milliseconds{300});
  std::cout << rate_over(std::chrono::duration<double>{std::stod(argv[2])}) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
