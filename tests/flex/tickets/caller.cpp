// A caller that can be killed. It takes a configuration file and a resource, and reads one request
// a line: "create", or "use TICKET RESULT".

#include <iostream>
#include <xatm/flex/tickets.hpp>

#include "flex/tickets/payment.hpp"
#include "support/job/main.hpp"

int main(int count, char** words) {
  if (count != 3) {
    return 2;
  }
  return xatm::test::job_main([&] {
    xatm::Manager manager{xatm::Config::load(words[1])};
    xatm::flex::Tickets tickets{manager, words[2]};
    std::cout << std::unitbuf << "ready\n";
    for (std::string verb, ticket, result; std::cin >> verb;) {
      if (verb == "create") {
        std::cout << tickets.create() << '\n';
      } else if (std::cin >> ticket >> result) {
        const auto pay = [&](xatm::Branch& on) { return xatm::test::pay_a_cent(on, result); };
        std::cout << tickets.use(ticket, pay).value << '\n';
      }
    }
  });
}
