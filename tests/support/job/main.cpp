// The process behind xatm::test::Job. It takes a configuration file, reads one request a line
// ("VERB NUMBER WORDS..."), and prints what the library told it.

#include "support/job/main.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <iostream>
#include <iterator>
#include <optional>
#include <sstream>
#include <thread>
#include <xatm/xatm.hpp>

#include "support/job/log_fault.hpp"
#include "support/transfer.hpp"

namespace xatm::test {
namespace {

struct Request {
  std::string verb;
  int number = 0;
  std::vector<std::string> words;
};

Request parse(const std::string& line) {
  Request request;
  std::istringstream stream{line};
  stream >> request.verb >> request.number;
  request.words.assign(std::istream_iterator<std::string>{stream}, {});
  return request;
}

/// "out" is a directory, and "queue" the test switch.
void join_others(Transaction& tx, const Config& config, int number) {
  if (config.resources.contains("out")) {
    NewFile{tx.on("out"), std::to_string(number)}.write(tx.id());
  }
  if (config.resources.contains("queue")) {
    tx.on("queue");
  }
}

std::string outcome_of(Manager& manager, const Config& config, const Request& request) {
  try {
    Transaction tx = manager.begin({.label = fmt::format("transfer {}", request.number)});
    fmt::print("begun {} {}\n", request.number, tx.id());
    transfer(tx, request.number, request.words);
    join_others(tx, config, request.number);
    if (request.verb == "abandon") {
      tx.rollback();
      return "rolled_back";
    }
    return tx.commit().pending.empty() ? "committed" : "pending";
  } catch (const RolledBack& error) {
    return fmt::format("rolled_back {}: {}", to_string(error.code()), error.what());
  } catch (const InDoubt& error) {
    return fmt::format("in_doubt {}: {}", to_string(error.code()), error.what());
  } catch (const Mixed& error) {
    return fmt::format("mixed {}: {}", to_string(error.code()), error.what());
  } catch (const Error& error) {
    return fmt::format("error {}: {}", to_string(error.code()), error.what());
  }
}

void run_transfer(Manager& manager, const Config& config, const Request& request) {
  fmt::print("told {} {}\n", request.number, outcome_of(manager, config, request));
}

void serve(const char* config_file) {
  const Config config = Config::load(config_file);
  std::optional<Manager> manager;
  std::vector<std::jthread> threads;
  for (std::string line; std::getline(std::cin, line);) {
    const Request request = parse(line);
    if (request.verb == "open") {
      manager.emplace(config, [](const Event& event) {
        fmt::print("event {} {}: {}\n", event.transaction, event.resource, event.message);
      });
    } else if (request.verb == "close") {
      threads.clear();
      manager.reset();
    } else if (request.verb == "inject") {
      inject_log_fault({static_cast<LogCall>(std::stoi(request.words.at(0))),
                        static_cast<Moment>(std::stoi(request.words.at(1))),
                        static_cast<Harm>(std::stoi(request.words.at(2))), request.number});
    } else if (request.verb == "sync") {
      fmt::print("synced {} done\n", request.number);
    } else if (request.verb == "background") {
      threads.emplace_back(run_transfer, std::ref(manager.value()), config, request);
    } else {
      run_transfer(manager.value(), config, request);
    }
  }
}

}  // namespace
}  // namespace xatm::test

int main(int argc, char** argv) {
  return xatm::test::job_main([&] { xatm::test::serve(argc == 2 ? argv[1] : ""); });
}
