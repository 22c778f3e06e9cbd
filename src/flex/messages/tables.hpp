#pragma once

#include "extension/local_transactions.hpp"

// The tables of messages, which docs/internals/formats.md describes.

namespace xatm::detail {

[[nodiscard]] TableSet outbox_tables(Dialect dialect);
[[nodiscard]] TableSet sent_tables(Dialect dialect);
[[nodiscard]] TableSet group_tables(Dialect dialect);
[[nodiscard]] TableSet applied_tables(Dialect dialect);
[[nodiscard]] TableSet notice_tables(Dialect dialect);

/// Holds PostgreSQL to the indexes for the rest of the transaction. These tables swing between
/// empty and huge, and a plan made for an empty one would read a whole backlog for every batch.
void insist_on_indexes(const Branch& branch);

/// Milliseconds since 1970, as the tables hold time.
[[nodiscard]] std::int64_t table_time();

}  // namespace xatm::detail
