#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace xatm {

/// Binary data: BLOB, VARBINARY, bytea.
using Bytes = std::vector<std::byte>;

/// An instant, in the years 1 to 9999. Columns without a time zone hold it in the session's
/// zone, which is UTC unless ResourceConfig::time_zone says otherwise.
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

/// An exact decimal number, kept as its digits.
class Decimal {
 public:
  /// @throws Error  unless `text` is digits, with an optional sign and decimal point: "-12.50".
  explicit Decimal(std::string_view text);
  [[nodiscard]] const std::string& text() const noexcept { return text_; }
  /// Compares the digits, so 1.5 and 1.50 differ.
  friend bool operator==(const Decimal&, const Decimal&) = default;

 private:
  std::string text_;
};

/// As a Value it is text. For a BINARY(16) column, pass its bytes().
class Uuid {
 public:
  /// @throws Error  unless `text` is 32 hexadecimal digits, with or without the usual dashes.
  explicit Uuid(std::string_view text);
  /// In lower case, with dashes.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Bytes bytes() const { return {bytes_.begin(), bytes_.end()}; }
  friend auto operator<=>(const Uuid&, const Uuid&) = default;

 private:
  std::array<std::byte, 16> bytes_{};
};

/// A day with no time or zone: DATE. As a Value it is text, such as "2026-12-31".
using Date = std::chrono::year_month_day;

namespace detail {
template <class T>
concept Integer = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char>;

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;
}  // namespace detail

/// One SQL value, going in as a parameter or coming out of a result.
class Value {
 public:
  /// std::monostate is NULL. std::uint64_t holds only what std::int64_t cannot.
  using Variant = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, Decimal,
                               std::string, Bytes, Timestamp>;

  Value() = default;
  Value(std::nullptr_t) {}
  Value(std::nullopt_t) {}
  template <std::same_as<bool> T>  // a template, so that no pointer turns into `true`
  Value(T value) : value_{value} {}
  template <detail::Integer T>
  Value(T value) : value_{static_cast<std::int64_t>(value)} {
    if (!std::in_range<std::int64_t>(value)) {
      value_ = static_cast<std::uint64_t>(value);
    }
  }
  Value(char) = delete;  ///< A letter or a number? Pass a string or an int.
  Value(double value) : value_{value} {}
  Value(Decimal value) : value_{std::move(value)} {}
  /// Text is UTF-8.
  Value(std::string value) : value_{std::move(value)} {}
  Value(std::string_view value) : value_{std::string{value}} {}
  Value(const char* value) : Value{value != nullptr ? Value{std::string{value}} : Value{}} {}
  Value(Bytes value) : value_{std::move(value)} {}
  /// Both servers keep microseconds; anything finer is dropped.
  template <class Duration>
  Value(std::chrono::sys_time<Duration> value)
      : value_{std::chrono::floor<std::chrono::microseconds>(value)} {}
  /// @throws Error  Errc::conversion unless it is a day of the years 1 to 9999.
  Value(Date value);
  Value(const Uuid& value) : value_{value.text()} {}
  template <class T>
  Value(const std::optional<T>& value) : Value{value ? Value{*value} : Value{}} {}

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  [[nodiscard]] bool is_null() const noexcept { return value_.index() == 0; }
  [[nodiscard]] const Variant& variant() const noexcept { return value_; }

  /// The value as an integer type, bool, double, Decimal, std::string, Bytes, Timestamp, Date or
  /// Uuid, or as a std::optional of one, which is how NULL is read.
  /// @throws Error  Errc::conversion, rather than truncate, overflow or make up a value for NULL.
  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (detail::is_optional<T>) {
      return is_null() ? T{} : T{as<typename T::value_type>()};
    } else if constexpr (detail::Integer<T>) {
      const auto wide =
          convert<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>();
      if (!std::in_range<T>(wide)) {
        refuse("an integer of that size");
      }
      return static_cast<T>(wide);
    } else {
      return convert<T>();
    }
  }

  friend bool operator==(const Value&, const Value&) = default;

 private:
  template <class T>
  [[nodiscard]] T convert() const = delete;
  [[noreturn]] void refuse(std::string_view wanted) const;

  Variant value_;
};

/// @cond
template <>
bool Value::convert<bool>() const;
template <>
std::int64_t Value::convert<std::int64_t>() const;
template <>
std::uint64_t Value::convert<std::uint64_t>() const;
template <>
double Value::convert<double>() const;
template <>
Decimal Value::convert<Decimal>() const;
template <>
std::string Value::convert<std::string>() const;
template <>
Bytes Value::convert<Bytes>() const;
template <>
Timestamp Value::convert<Timestamp>() const;
template <>
Date Value::convert<Date>() const;
template <>
Uuid Value::convert<Uuid>() const;
/// @endcond

/// The values for one statement's placeholders, in order.
using Values = std::vector<Value>;

}  // namespace xatm
