#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <xatm/flex/tickets.hpp>

#include "extension/local_transactions.hpp"

namespace xatm::detail {

/// The numbers are stored.
enum class TicketState : std::uint8_t { unused, used, expired };

struct TicketRow {
  TicketState state = TicketState::unused;
  std::optional<std::string> result;
};

/// One job's rows of xatm_request_ticket. All times are the database's own.
class TicketTable {
 public:
  TicketTable(Dialect dialect, std::string job) : dialect_{dialect}, job_{std::move(job)} {}

  [[nodiscard]] TableSet definition() const;

  void add(const Branch& branch, const std::string& ticket, const flex::TicketTerms& terms) const;

  /// Marks an unused, valid ticket as used, and returns whether it was one. Behind another claim it
  /// waits for that one's outcome.
  [[nodiscard]] bool claim(const Branch& branch, const std::string& ticket) const;
  void keep_result(const Branch& branch, const std::string& ticket, std::string_view result) const;

  /// Reads a ticket that could not be claimed. An unused one is first marked as expired, so that it
  /// stays refused whatever the clock does. It may be relied on once the transaction has committed.
  [[nodiscard]] std::optional<TicketRow> close(const Branch& branch,
                                               const std::string& ticket) const;

  /// Deletes up to `most` of the tickets that are due to be forgotten.
  void prune(const Branch& branch, std::size_t most) const;

 private:
  /// With `{now}` as microseconds since 1970, and the dialect's placeholders.
  [[nodiscard]] std::string sql(std::string_view text) const;

  Dialect dialect_;
  std::string job_;
};

}  // namespace xatm::detail
