#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <xatm/result.hpp>
#include <xatm/value.hpp>

namespace xatm {

namespace detail {
class BranchState;
}

/// One resource's part of a Transaction, valid as long as that Transaction object exists.
///
/// SQL and placeholders are the server's own: `?` on MySQL, `$1` on PostgreSQL. A statement that
/// fails throws an Error and dooms the whole transaction, even if the caller catches it; use
/// savepoint() for a failure that is expected. What the SQL does to its session ends with the
/// transaction; see docs/guide/sql.md.
class Branch {
 public:
  /// @cond
  explicit Branch(detail::BranchState& state) : state_{&state} {}
  [[nodiscard]] detail::BranchState& state() const noexcept { return *state_; }
  /// @endcond

  /// The same branch, on which a statement fails with Errc::row_count unless it matches or returns
  /// exactly this many rows: `branch.expect(1).exec(...)`. In exec_many() that holds for each row.
  [[nodiscard]] Branch expect(std::uint64_t rows) const {
    Branch checked = *this;
    checked.expected_ = rows;
    return checked;
  }

  /// Runs one statement. Returns the rows that it matched, changed or not, on both servers.
  template <std::convertible_to<Value>... Args>
  std::uint64_t exec(std::string_view sql, const Args&... args) const {
    return exec(sql, std::span<const Value>{std::array<Value, sizeof...(Args)>{Value(args)...}});
  }
  std::uint64_t exec(std::string_view sql, std::span<const Value> values) const;

  /// Runs one statement and returns its rows.
  template <std::convertible_to<Value>... Args>
  Result query(std::string_view sql, const Args&... args) const {
    return query(sql, std::span<const Value>{std::array<Value, sizeof...(Args)>{Value(args)...}});
  }
  Result query(std::string_view sql, std::span<const Value> values) const;

  /// Runs one statement, such as a CALL, and returns each of its result sets, empty ones too.
  template <std::convertible_to<Value>... Args>
  std::vector<Result> query_all(std::string_view sql, const Args&... args) const {
    return query_all(sql,
                     std::span<const Value>{std::array<Value, sizeof...(Args)>{Value(args)...}});
  }
  std::vector<Result> query_all(std::string_view sql, std::span<const Value> values) const;

  /// Runs an INSERT of one row, and returns the value of its AUTO_INCREMENT, identity or serial
  /// column. If the statement has a RETURNING clause, it returns the first value of that.
  template <std::convertible_to<Value>... Args>
  Value generated_id(std::string_view sql, const Args&... args) const {
    return generated_id(sql,
                        std::span<const Value>{std::array<Value, sizeof...(Args)>{Value(args)...}});
  }
  Value generated_id(std::string_view sql, std::span<const Value> values) const;

  /// Inserts many rows by the server's fastest safe path, and refuses a value that its column would
  /// round or cut. `table` is "name" or "schema.name", without quotes. `columns` names each of a
  /// row's values, and an empty name skips one. With no names, they are all the table's columns
  /// but generated ones.
  void insert(std::string_view table, const std::vector<std::string>& columns,
              std::span<const Values> rows) const;

  /// Runs one statement once for each row of values, in few round trips. Returns the rows that it
  /// matched in all.
  std::uint64_t exec_many(std::string_view sql, std::span<const Values> rows) const;

  /// Hands a query's rows to `take` as they arrive, in constant memory. `take` may use other
  /// branches, but not this one. If it throws, the remaining rows are read and dropped first.
  void stream(std::string_view sql, const Values& values,
              const std::function<void(const Row&)>& take) const;

  /// Runs statements separated by semicolons, without values, and returns the rows that they
  /// matched in all. Never build its text from input that you do not trust.
  std::uint64_t script(std::string_view sql) const;

  /// Runs `work` inside a savepoint. If it throws, what it did on this branch is undone, a
  /// statement that failed here no longer dooms the transaction, and the exception goes on to the
  /// caller. A deadlock, a serialization failure or a lost connection still dooms it.
  void savepoint(const std::function<void()>& work) const;

 private:
  detail::BranchState* state_;
  std::optional<std::uint64_t> expected_;
};

}  // namespace xatm
