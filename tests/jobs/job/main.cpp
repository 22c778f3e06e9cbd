// A batch job that can be killed. It prints "ready" once it has recovered, and then takes its
// orders from one line of input:
//
//   ITEMS CHUNK_SIZE WORKERS CEILING LOG_CALL MOMENT RESOURCE...
//
// A chunk that goes above item CEILING never begins. Unless LOG_CALL is negative, the job dies at
// that call of its second chunk's decision.

#include "support/job/main.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <iostream>
#include <iterator>
#include <sstream>
#include <xatm/xatm.hpp>

#include "jobs/import.hpp"
#include "support/job/log_fault.hpp"

namespace xatm::test {
namespace {

void obey(const char* config_file) {
  Manager manager{Config::load(config_file)};
  std::puts("ready");
  std::string line;
  std::getline(std::cin, line);
  std::istringstream orders{line};
  int items = 0;
  std::size_t chunk_size = 0;
  std::size_t workers = 0;
  int ceiling = 0;
  int call = 0;
  int moment = 0;
  orders >> items >> chunk_size >> workers >> ceiling >> call >> moment;
  Batch batch = import_of(items, {std::istream_iterator<std::string>{orders}, {}});
  batch.chunk_size = chunk_size;
  batch.workers = workers;
  std::atomic<int> chunks = 0;
  batch.work = [&, insert = batch.work](Transaction& tx, std::span<const Values> chunk) {
    while (chunk.back()[0].as<int>() > ceiling) {
      std::puts("at the ceiling");
      ::pause();
    }
    insert(tx, chunk);
    if (++chunks == 2 && call >= 0) {
      inject_log_fault({static_cast<LogCall>(call), static_cast<Moment>(moment)});
    }
  };
  batch.progress = [](const Summary& now) {
    fmt::print("done {}\n", now.applied + now.already_done);
  };
  const Summary end = manager.run_batch(batch);
  fmt::print("applied {}, skipped {}, remaining {}\n", end.applied, end.already_done,
             end.remaining());
}

}  // namespace
}  // namespace xatm::test

int main(int argc, char** argv) {
  return xatm::test::job_main([&] { xatm::test::obey(argc == 2 ? argv[1] : ""); });
}
