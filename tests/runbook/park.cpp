// Takes a configuration file and an id, and parks a message under it as a job would.

#include <iostream>

#include "flex/records/parked.hpp"
#include "job/job.hpp"
#include "log/log.hpp"

int main(int count, char** words) {
  using namespace xatm::detail;
  if (count != 3) {
    return 2;
  }
  try {
    const Job job{xatm::Config::load(words[1])};
    job.log().open()->write([&](Records& records) {
      tables::parked.put(records, words[2],
                         {Parked::Pattern::message, "credit", "", "no such account", wall_time()});
    });
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
