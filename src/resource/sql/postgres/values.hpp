#pragma once

#include <libpq-fe.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "resource/sql/connection.hpp"
#include "resource/sql/zone.hpp"

namespace xatm::detail::postgres {

/// The kinds of type that read some values as others.
enum class Target : std::uint8_t { other, bits, bytes, text };

/// Nothing for a type that is not built in.
[[nodiscard]] std::optional<Target> target_of(Oid type);
/// By the type's output function, which a domain shares with its base.
[[nodiscard]] Target target_of(std::string_view output_function);

/// With its offset, which a column without a zone drops.
[[nodiscard]] std::string local_text(Timestamp time, const Zone& zone);

/// A statement's values as libpq takes them. They must outlive this.
///
/// All but bytes go as text of no stated type, so that the server reads each as the type that its
/// place needs, and refuses 1.5 for an integer rather than round it. Bytes that are assigned to a
/// column have no type either: as a bytea they would be stored in a text column as hexadecimal.
class Parameters {
 public:
  Parameters(std::span<const Value> values, std::span<const Assignment> assignments,
             const Zone& zone);

  /// A value that is stored as it is only in some types.
  struct Doubt {
    std::size_t value = 0;
    enum class Kind : std::uint8_t { number_like_bits, text_with_escape, bytes } kind{};
  };
  [[nodiscard]] const std::vector<Doubt>& doubts() const { return doubts_; }
  /// Why a doubtful value may not go to such a type, if it may not.
  [[nodiscard]] static std::optional<Error> misfit(const Doubt& doubt, Target target);

  [[nodiscard]] int count() const { return static_cast<int>(pointers_.size()); }
  [[nodiscard]] const Oid* types() const { return types_.data(); }
  [[nodiscard]] const char* const* values() const { return pointers_.data(); }
  [[nodiscard]] const int* lengths() const { return lengths_.data(); }
  [[nodiscard]] const int* formats() const { return formats_.data(); }
  [[nodiscard]] bool has_types_of(const Parameters& other) const { return types_ == other.types_; }

 private:
  std::vector<std::string> texts_;
  std::vector<Oid> types_;
  std::vector<const char*> pointers_;
  std::vector<int> lengths_;
  std::vector<int> formats_;
  std::vector<Doubt> doubts_;
};

[[nodiscard]] std::vector<ResultColumn> columns_of(const PGresult* result);

/// Hands the rows of a statement's results to a sink, as exact values.
class RowReader {
 public:
  RowReader(const RowSink& sink, const Zone& zone) : sink_{sink}, zone_{zone} {}
  [[nodiscard]] bool wants_rows() const { return static_cast<bool>(sink_); }
  [[nodiscard]] const Zone& zone() const { return zone_; }
  /// Returns why a row could not be had. What the sink throws goes on.
  [[nodiscard]] std::optional<Error> read(const PGresult* result);

 private:
  const RowSink& sink_;
  const Zone& zone_;
  std::shared_ptr<std::vector<std::string>> names_;
};

}  // namespace xatm::detail::postgres
