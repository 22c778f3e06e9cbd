// Usage: xatm_cycles_job CONFIG BOARD ISOLATION COMMITS SEED
//
// Prints the history that checker.hpp describes, until all jobs together have made COMMITS. Then it
// prints "idle", and keeps its Manager until its input ends. Lines such as "tally retried 2" count
// failures as they come, since a kill loses the Metrics. An error that no kill explains ends the
// job.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <random>
#include <thread>
#include <xatm/xatm.hpp>

#include "cycles/keys.hpp"
#include "torture/job/clerk.hpp"

namespace xatm::test::cycles {
namespace {

constexpr int thread_count = 2;

struct Operation {
  std::int64_t key;
  bool appends;
};

class Client {
 public:
  Client(Manager& manager, torture::Board& board, Isolation isolation, unsigned seed)
      : manager_{manager}, board_{board}, isolation_{isolation}, random_{seed} {}

  void transact() {
    const std::vector<Operation> operations = choose_operations();
    const Options options = choose_options(operations);
    if (one_in(4)) {
      Transaction tx = manager_.begin(options);
      perform(tx, operations);
      tx.commit();
    } else {
      manager_.run(options, [&](Transaction& tx) { perform(tx, operations); });
    }
  }

 private:
  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_()) % bound; }
  bool one_in(int chances) { return below(chances) == 0; }

  std::vector<Operation> choose_operations() {
    const std::int64_t stride = one_in(6) ? std::ssize(resources) : 1;  // all in one database
    const std::int64_t first = first_live_key(board_.commits) + below(stride);
    std::vector<Operation> locking;
    std::vector<Operation> free;
    for (std::int64_t left = 2 + below(4); left > 0; --left) {
      const Operation next{first + stride * below(live_keys / stride), below(5) < 2};
      (next.appends || home_of(next.key) == 0 ? locking : free).push_back(next);
    }
    // Rows are locked in order, because only a timeout ends a deadlock across databases.
    std::ranges::sort(locking, {}, &Operation::key);
    for (const Operation& read : free) {
      locking.insert(locking.begin() + below(std::ssize(locking) + 1), read);
    }
    return locking;
  }

  Options choose_options(const std::vector<Operation>& operations) {
    Options options;
    const bool strict = isolation_ == Isolation::serializable && one_in(50);
    options.isolation = strict ? Isolation::strict : isolation_;
    options.returns = one_in(5) ? Return::after_decision : Return::after_commit;
    if (one_in(10)) {
      options.once = std::to_string(board_.commits / 2);  // which others may choose too
    }
    for (std::size_t home = 0; home < resources.size(); ++home) {
      const auto writes = [&](Operation one) { return one.appends && home_of(one.key) == home; };
      if (std::ranges::none_of(operations, writes) && one_in(2)) {
        options.read_only.emplace_back(resources.at(home));
      }
    }
    return options;
  }

  void perform(Transaction& tx, const std::vector<Operation>& operations) {
    if (tx.already_done()) {
      return;
    }
    const std::int64_t number = ++board_.last_number;
    tx.after_completion([this, number](Completion completion) {
      constexpr std::array words{"committed", "rolled_back", "unknown", "mixed"};
      fmt::print("{} {}\n", words.at(static_cast<std::size_t>(completion)), number);
      board_.commits += completion == Completion::committed ? 1 : 0;
    });
    std::string steps;
    for (int step = 0; const auto& [key, appends] : operations) {
      const Branch& branch = tx.on(resources.at(home_of(key)));
      const bool mysql = home_of(key) == 0;
      if (appends) {
        const std::string element = fmt::format("{}.{}", number, step++);
        branch.exec(mysql ? "UPDATE list SET elements = CONCAT(elements, ?) WHERE id = ?"
                          : "UPDATE list SET elements = elements || $1 WHERE id = $2",
                    "," + element, key);
        steps += fmt::format(" {}+{}", key, element);
      } else {
        const Result rows = branch.query(mysql ? "SELECT elements FROM list WHERE id = ?"
                                               : "SELECT elements FROM list WHERE id = $1",
                                         key);
        steps += fmt::format(" {}?{}", key, rows[0][0].as<std::string>());
      }
      if (one_in(10)) {  // long enough for another to commit in between
        std::this_thread::sleep_for(std::chrono::milliseconds{below(20)});
      }
    }
    fmt::print("try {}{}\n", number, steps);
  }

  Manager& manager_;
  torture::Board& board_;
  Isolation isolation_;
  std::mt19937 random_;
};

Manager start(const Config& config) {
  while (true) {
    try {
      return Manager{config};
    } catch (const Error& error) {
      torture::bear(error);
    }
  }
}

void tally_metrics(const Manager& manager) {
  static std::mutex mutex;
  static Metrics told;
  const std::scoped_lock lock{mutex};
  const Metrics now = manager.metrics();
  for (const auto& [name, field] : {std::pair{"retried", &Metrics::retried},
                                    {"serialization_failures", &Metrics::serialization_failures},
                                    {"exclusive_fallbacks", &Metrics::exclusive_fallbacks}}) {
    if (now.*field > told.*field) {
      fmt::print("tally {} {}\n", name, now.*field - told.*field);
    }
  }
  told = now;
}

void work(const std::vector<std::string>& arguments) {
  Manager manager = start(Config::load(arguments.at(1)));
  const auto board = torture::map_board(arguments.at(2));
  const auto isolation = static_cast<Isolation>(std::stoi(arguments.at(3)));
  const std::int64_t commits = std::stoll(arguments.at(4));
  const auto serve = [&](unsigned seed) {
    Client client{manager, *board, isolation, seed};
    while (board->commits < commits) {
      try {
        client.transact();
      } catch (const Error& error) {
        torture::bear(error);
        fmt::print("tally thrown:{} 1\n", to_string(error.code()));
      }
      tally_metrics(manager);
    }
  };
  auto seed = static_cast<unsigned>(std::stoul(arguments.at(5)));
  std::array<std::thread, thread_count> threads;
  std::ranges::generate(threads, [&] { return std::thread{serve, seed++}; });
  std::ranges::for_each(threads, &std::thread::join);
  std::puts("idle");
  std::getchar();
}

}  // namespace
}  // namespace xatm::test::cycles

int main(int argc, char** argv) {
  // A line that was printed must survive the kill that follows it.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  xatm::test::cycles::work({argv, argv + argc});
}
