// Takes a configuration file and a count, and parks that many messages as a job would.

#include <iostream>
#include <string>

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
    const int items = std::stoi(words[2]);
    job.log().open()->write([&](Records& records) {
      for (int item = 1; item <= items; ++item) {
        const std::string number = std::to_string(item);
        tables::parked.put(records, "credit/" + number,
                           {Parked::Pattern::message, "credit", "customer-" + number + ".",
                            "no such account", wall_time()});
      }
    });
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
