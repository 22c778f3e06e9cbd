#include "log/sql/sql_records.hpp"

#include <fmt/format.h>

namespace xatm::detail {
namespace {

constexpr std::size_t most_edits = 500;
constexpr std::size_t most_edited_bytes = std::size_t{512} << 10U;
/// Most scans stop after a few entries, so pages start small. A few records are as large as 1 MiB.
constexpr std::size_t first_page = 8;
constexpr std::size_t largest_page = 256;

}  // namespace

// MySQL goes on after a failed statement, and the rest of a group must not commit without its
// edits.
Result SqlRecords::ask(const std::string& sql) const {
  try {
    return connection_.ask(sql);
  } catch (...) {
    connection_.sever();
    throw;
  }
}

std::string_view SqlRecords::keep(const Value& column) const {
  return kept_.emplace_back(LogTable::bytes_of(column));
}

std::optional<std::string_view> SqlRecords::get(std::string_view key) const {
  if (const auto edited = edits_.find(key); edited != edits_.end()) {
    if (!edited->second) {
      return std::nullopt;
    }
    return kept_.emplace_back(*edited->second);
  }
  const Result rows = ask(table_.select("=", key));
  return rows.empty() ? std::nullopt : std::optional{keep(rows[0][1])};
}

std::optional<Records::Entry> SqlRecords::before(std::string_view key) const {
  send_edits();
  const Result rows = ask(table_.select("<", key) + " ORDER BY record_key DESC LIMIT 1");
  return rows.empty() ? std::nullopt : std::optional{Entry{keep(rows[0][0]), keep(rows[0][1])}};
}

void SqlRecords::scan(std::string_view from, const std::function<Visit(Entry)>& visit) const {
  std::string key{from};
  std::string_view relation = ">=";
  for (std::size_t page = first_page;; page = std::min(4 * page, largest_page)) {
    send_edits();
    const Result rows =
        ask(fmt::format("{} ORDER BY record_key LIMIT {}", table_.select(relation, key), page));
    for (const Row& row : rows) {
      key = LogTable::bytes_of(row[0]);
      if (visit({key, LogTable::bytes_of(row[1])}) == Visit::stop) {
        return;
      }
    }
    if (rows.size() < page) {
      return;
    }
    relation = ">";
  }
}

void SqlRecords::edit(std::string_view key, std::optional<std::string> record) {
  ++changes_;
  edited_bytes_ += key.size() + (record ? record->size() : 0);
  edits_.insert_or_assign(std::string{key}, std::move(record));
  if (edits_.size() >= most_edits || edited_bytes_ >= most_edited_bytes) {
    send_edits();
  }
}

Edits SqlRecords::take_edits() const {
  edited_bytes_ = 0;
  return std::exchange(edits_, {});
}

void SqlRecords::send_edits() const {
  if (!edits_.empty()) {
    ask(table_.apply(take_edits()));
  }
}

}  // namespace xatm::detail
