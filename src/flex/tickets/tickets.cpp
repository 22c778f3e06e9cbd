#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <xatm/flex/tickets.hpp>

#include "base/runtime.hpp"
#include "base/text.hpp"
#include "extension/local_transactions.hpp"
#include "extension/services.hpp"
#include "flex/rules.hpp"
#include "flex/tickets/table.hpp"

namespace xatm::detail {
namespace {

using Refusal = flex::TicketRefused::Reason;

constexpr Millis longest_ticket_term = std::chrono::days{3653};
/// A prune takes more than were created since the last, so it also works off a backlog.
constexpr std::size_t tickets_between_prunes = 64;
constexpr std::size_t tickets_per_prune = 256;

/// MySQL would match a ticket with spaces after it, and PostgreSQL refuses some bytes as text.
bool is_spelled_as_ticket(std::string_view text) {
  return text.size() == 32 && std::all_of(text.begin(), text.end(), [](char letter) {
           return is_digit(letter) || (letter >= 'a' && letter <= 'f');
         });
}

Error error_for(Refusal reason) {
  return reason == Refusal::expired
             ? Error{Errc::usage, "the ticket expired unused; nothing was done",
                     "create a new ticket, and use that"}
             : Error{Errc::usage,
                     "the ticket was never created here, or has been forgotten; nothing was done",
                     "see whether its work is in the data, before you create another"};
}

}  // namespace

class TicketDesk {
 public:
  TicketDesk(const Services& services, std::string_view resource)
      : local_{services, resource}, table_{local_.dialect(), services.config().name} {
    local_.ensure(table_.definition());
  }

  std::string create(const flex::TicketTerms& terms) {
    for (const Millis term : {terms.valid_for, terms.kept_for}) {
      if (term < Millis{1} || term > longest_ticket_term) {
        throw Error{Errc::limit, "the ticket's terms are impossible",
                    "keep valid_for and kept_for between 1 ms and ten years"};
      }
    }
    if (created_++ % tickets_between_prunes == 0) {
      prune();
    }
    std::string ticket;
    // A ticket whose commit went unanswered is known to nobody, and is pruned in its time.
    until_answered([&](const Branch& branch) {
      ticket = fmt::format("{:016x}{:016x}", random_bits(), random_bits());
      table_.add(branch, ticket, terms);
    });
    return ticket;
  }

  flex::TicketResult use(const std::string& ticket, const flex::Tickets::Work& work) const {
    std::optional<TicketRow> earlier;
    std::optional<std::string> result;
    until_answered([&](Branch& branch) {
      result.reset();
      // The claim locks the row, and comes first, so that not even work that commits by itself
      // can take effect without it. A crash before the commit undoes claim, work and result alike.
      if (table_.claim(branch, ticket)) {
        hide_row_count(branch);
        result = checked(work(branch));
        table_.keep_result(branch, ticket, *result);
      } else {
        earlier = table_.close(branch, ticket);
      }
    });
    return result ? flex::TicketResult{std::move(*result)} : answer_from(earlier);
  }

 private:
  static std::string checked(std::string result) {
    if (result.size() > limits::payload) {
      throw Error{Errc::limit,
                  fmt::format("a ticket's result may have {} bytes, and this has {}; the work was "
                              "rolled back",
                              limits::payload, result.size()),
                  "store it in a table of your own, and return its key"};
    }
    return result;
  }

  static flex::TicketResult answer_from(const std::optional<TicketRow>& row) {
    if (!row || row->state == TicketState::expired) {
      throw flex::TicketRefused{row ? Refusal::expired : Refusal::unknown};
    }
    if (!row->result) {
      throw Error{Errc::escaped,
                  "the ticket's work committed by itself, and so left no result; it was not run "
                  "again",
                  "see `xatm status`, and take COMMIT and DDL out of the work"};
    }
    return {*row->result, true};
  }

  /// Repeats `work` while its commit goes unanswered.
  void until_answered(const std::function<void(Branch&)>& work) const {
    std::optional<InDoubt> doubt;
    for (std::size_t left = local_.services().config().max_attempts; left > 0; --left) {
      bool finished = false;
      try {
        return local_.run([&](Branch& branch) {
          finished = false;
          work(branch);
          finished = true;
        });
      } catch (const InDoubt& error) {
        if (!finished) {
          throw;  // the caller's own, about some other transaction
        }
        doubt = error;
      } catch (const RolledBack&) {
        if (!doubt) {
          throw;
        }
        break;  // this attempt did nothing, but the one before may have committed
      }
    }
    const InDoubt& lost = doubt.value();
    throw InDoubt{Error{lost.code(), lost.cause(), "make the same call again, which is safe",
                        lost.server_code()},
                  lost.id()};
  }

  /// A pruned ticket is unknown, and so can never act.
  void prune() const {
    try {
      local_.run([&](const Branch& branch) { table_.prune(branch, tickets_per_prune); });
    } catch (const Error& error) {
      local_.services().report(
          {Event::Kind::stuck, {}, local_.name(), "cannot prune tickets yet: " + error.cause()});
    }
  }

  LocalTransactions local_;
  TicketTable table_;
  std::atomic<std::size_t> created_ = 0;
};

}  // namespace xatm::detail

namespace xatm::flex {

TicketRefused::TicketRefused(Reason reason) : Error{detail::error_for(reason)}, reason_{reason} {}

Tickets::Tickets(Manager& manager, std::string_view resource)
    : desk_{std::make_unique<detail::TicketDesk>(detail::Services{manager}, resource)} {}

Tickets::Tickets(Tickets&& other) noexcept = default;
Tickets& Tickets::operator=(Tickets&& other) noexcept = default;
Tickets::~Tickets() = default;

std::string Tickets::create(const TicketTerms& terms) { return desk().create(terms); }

TicketResult Tickets::use(std::string_view ticket, const Work& work) {
  if (!detail::is_spelled_as_ticket(ticket)) {
    throw TicketRefused{TicketRefused::Reason::unknown};
  }
  return desk().use(std::string{ticket}, work);
}

detail::TicketDesk& Tickets::desk() const {
  if (!desk_) {
    throw Error{Errc::usage, "these Tickets were moved from", "use the object that they went to"};
  }
  return *desk_;
}

}  // namespace xatm::flex
