#pragma once

#include <memory>
#include <optional>
#include <xatm/flex/tickets.hpp>

#include "flex/tickets/payment.hpp"
#include "servers/fixture.hpp"

namespace xatm::test {

class TicketTest : public ServerTest {
 protected:
  flex::Tickets& tickets() {
    if (!tickets_) {
      tickets_.emplace(manager(), resource());
    }
    return *tickets_;
  }

  flex::TicketResult pay(const std::string& ticket, const std::string& result) {
    return tickets().use(ticket, [&](Branch& branch) { return pay_a_cent(branch, result); });
  }

  std::int64_t paid() { return db().cents(2) - opening_cents; }

  Strings stored() { return db().sql().column("SELECT id FROM xatm_request_ticket"); }

  /// A process that has opened the tickets, and awaits requests.
  std::unique_ptr<Child> start_caller() {
    auto caller = std::make_unique<Child>(Arguments{XATM_TICKET_CALLER, config_file(), resource()});
    EXPECT_TRUE(eventually([&] { return !caller->out().empty() || !caller->running(); }));
    return caller;
  }

 private:
  std::optional<flex::Tickets> tickets_;
};

}  // namespace xatm::test
