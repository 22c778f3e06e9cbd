#pragma once

#include <deque>

#include "log/records_view.hpp"
#include "log/sql/log_table.hpp"

namespace xatm::detail {

/// Records over one open transaction on the log's resource, whose own checks stand in for ours.
/// Changes are held back, and sent together when something needs them there.
class SqlRecords final : public Records {
 public:
  SqlRecords(const LogTable& table, SqlConnection& connection, WriteCount writes = {})
      : table_{table}, connection_{connection}, writes_{writes} {}

  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const override;
  [[nodiscard]] std::optional<Entry> before(std::string_view key) const override;
  void scan(std::string_view from, const std::function<Visit(Entry)>& visit) const override;
  void verify() const override {}
  [[nodiscard]] WriteCount writes() const override { return writes_; }
  [[nodiscard]] std::size_t bytes_used() const override { return 0; }
  void put(std::string_view key, std::string_view value) override { edit(key, std::string{value}); }
  void erase(std::string_view key) override { edit(key, std::nullopt); }
  void touch() override { ++changes_; }
  [[nodiscard]] std::uint64_t changes() const override { return changes_; }

  void send_edits() const;
  /// Gives up the changes that are held back, for the caller to send in its own way.
  [[nodiscard]] Edits take_edits() const;

 private:
  Result ask(const std::string& sql) const;
  void edit(std::string_view key, std::optional<std::string> record);
  [[nodiscard]] std::string_view keep(const Value& column) const;

  const LogTable& table_;
  SqlConnection& connection_;
  WriteCount writes_;
  std::uint64_t changes_ = 0;
  mutable Edits edits_;
  mutable std::size_t edited_bytes_ = 0;
  mutable std::deque<std::string> kept_;  ///< What the views that were handed out point into.
};

}  // namespace xatm::detail
