// Usage: job CONFIG ROLE FROM TO NUMBER. Plays one part in a payment, until its input ends.

#include <cstdio>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "flex/messages/payments.hpp"
#include "support/job/main.hpp"

namespace {

using namespace xatm;
using namespace xatm::test;

void play(const std::vector<std::string>& arguments) {
  Manager manager{Config::load(arguments.at(1))};
  const std::string& role = arguments.at(2);
  const std::string& from = arguments.at(3);
  const std::string& to = arguments.at(4);
  const int number = std::stoi(arguments.at(5));
  if (role == "post") {
    pay_by_outbox(manager, from, flex::Outbox{manager, from, hasty(0)}, number);
  } else if (role == "send") {
    pay_by_half(flex::HalfMessages{manager, from, hasty(0)}, number);
  } else if (role == "relay") {
    const flex::Outbox outbox{manager, from, hasty()};
    std::cin.get();
  } else if (role == "check") {
    const flex::HalfMessages half{manager, from, hasty()};
    std::cin.get();
  } else if (role == "relay and consume") {
    const flex::Outbox outbox{manager, from, hasty()};
    const flex::Consumer consumer{manager, payments_to(to), receive_payment, hasty()};
    std::cin.get();
  } else if (role == "consume") {
    const flex::Consumer consumer{manager, payments_to(to), receive_payment, hasty()};
    std::cin.get();
  } else {
    flex::MessageOptions options = hasty();
    options.retry.attempts = 2;
    const flex::Consumer consumer{
        manager, payments_to(to),
        [](Branch&, const flex::Delivery&) { throw std::runtime_error{"refused"}; }, options};
    std::cin.get();
  }
  std::puts("done");
}

}  // namespace

int main(int argc, char** argv) {
  return job_main([&] { play({argv, argv + argc}); });
}
