#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>
#include <xatm/value.hpp>

namespace xatm {

namespace detail {
void require_columns(std::size_t found, std::size_t wanted);
}

/// Reads each value as its type: `auto [id, name] = unpack<int, std::string>(item);`
/// @throws Error  Errc::usage unless there is one type for each value, and as Value::as() does.
template <class... Types>
[[nodiscard]] std::tuple<Types...> unpack(std::span<const Value> values) {
  detail::require_columns(values.size(), sizeof...(Types));
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::tuple<Types...>{values[Index].template as<Types>()...};
  }
  (std::index_sequence_for<Types...>{});
}

/// The same into a struct: `unpack(item, &Payment::id, &Payment::name)`.
template <class Struct, class... Types>
[[nodiscard]] Struct unpack(std::span<const Value> values, Types Struct::*... members) {
  Struct result{};
  std::tie(result.*members...) = unpack<Types...>(values);
  return result;
}

/// One row of a result. It owns its values, and outlives the transaction.
class Row {
 public:
  Row(std::shared_ptr<const std::vector<std::string>> columns, Values values)
      : columns_{std::move(columns)}, values_{std::move(values)} {}

  /// @throws Error  Errc::usage if there is no such column.
  [[nodiscard]] const Value& operator[](std::size_t column) const;
  [[nodiscard]] const Value& operator[](std::string_view column) const;

  /// As unpack(): a tuple of the types given, or a struct by its members.
  template <class... Types, class... Members>
  [[nodiscard]] auto as(Members... members) const {
    return unpack<Types...>(values_, members...);
  }

  [[nodiscard]] const Values& values() const noexcept { return values_; }
  [[nodiscard]] const std::vector<std::string>& columns() const noexcept { return *columns_; }
  [[nodiscard]] std::size_t size() const noexcept { return values_.size(); }
  [[nodiscard]] Values::const_iterator begin() const noexcept { return values_.begin(); }
  [[nodiscard]] Values::const_iterator end() const noexcept { return values_.end(); }

 private:
  std::shared_ptr<const std::vector<std::string>> columns_;
  Values values_;
};

/// All rows of a query, held in memory.
class Result {
 public:
  Result() = default;
  explicit Result(std::vector<Row> rows) : rows_{std::move(rows)} {}

  /// @throws Error  Errc::usage if there is no such row.
  [[nodiscard]] const Row& operator[](std::size_t row) const;

  /// A vector of what Row::as() gives.
  template <class... Types, class... Members>
  [[nodiscard]] auto as(Members... members) const {
    std::vector<decltype(unpack<Types...>(Values{}, members...))> all;
    all.reserve(rows_.size());
    for (const Row& row : rows_) {
      all.push_back(row.as<Types...>(members...));
    }
    return all;
  }

  [[nodiscard]] std::size_t size() const noexcept { return rows_.size(); }
  [[nodiscard]] bool empty() const noexcept { return rows_.empty(); }
  [[nodiscard]] std::vector<Row>::const_iterator begin() const noexcept { return rows_.begin(); }
  [[nodiscard]] std::vector<Row>::const_iterator end() const noexcept { return rows_.end(); }

 private:
  std::vector<Row> rows_;
};

}  // namespace xatm
