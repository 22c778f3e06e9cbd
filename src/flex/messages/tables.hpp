#pragma once

#include "flex/messages/context.hpp"

// The tables of messages, which docs/internals/formats.md describes.

namespace xatm::detail {

[[nodiscard]] TableSet outbox_tables(Dialect dialect);
/// SQL for two columns: whether some of an owner's rows came from another server's dump, and so are
/// out of order; and the `checked_system` to pass next time, if none did.
[[nodiscard]] std::string restore_check(Dialect dialect, std::string_view owner,
                                        std::int64_t checked_system);
/// Puts those ahead of all that are written here.
void put_restored_rows_first(const Branch& branch, const std::string& owner);
[[nodiscard]] TableSet sent_tables(Dialect dialect);
[[nodiscard]] TableSet group_tables(Dialect dialect);
[[nodiscard]] TableSet applied_tables(Dialect dialect);
[[nodiscard]] TableSet notice_tables(Dialect dialect);
[[nodiscard]] TableSet inbox_tables(Dialect dialect);

/// A relay or a consumer passes over rows that others hold, which not every supported server can
/// do.
void require_skip_locked(const LocalTransactions& local);

/// The random id that stands for this database in a group, from xatm_group.
[[nodiscard]] std::string ensure_home(const MessageContext& context, const Queue& queue);
/// `remedy` is for when that other database is gone.
[[nodiscard]] Error has_other_home(const MessageContext& context, const Queue& queue,
                                   std::string_view remedy);

/// Throws if `rows`, which has one `?` for `name`, finds messages that another broker has yet to
/// finish.
void refuse_leftovers(const MessageContext& context, std::string_view rows, const std::string& name,
                      std::string_view broker);

/// Of a binary column.
[[nodiscard]] std::string text_in(const Value& bytes);

/// Holds PostgreSQL to the indexes for the rest of the transaction. These tables swing between
/// empty and huge, and a plan made for an empty one would read a whole backlog for every batch.
void insist_on_indexes(const Branch& branch);

/// Milliseconds since 1970, as the tables hold time.
[[nodiscard]] std::int64_t table_time();

}  // namespace xatm::detail
