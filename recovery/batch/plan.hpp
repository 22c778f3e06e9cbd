#pragma once

#include <span>
#include <string>
#include <vector>

#include "../steps.hpp"
#include "resource/sql/table.hpp"

namespace xatm::cli {

/// Whether a heading names a column: in any letter case, and with spaces for underscores.
[[nodiscard]] bool is_heading_of(std::string_view heading, std::string_view column);

/// How a batch's steps use each value of an item.
class Plan {
 public:
  /// Has the servers check each statement and table. It changes nothing.
  Plan(Transaction& tx, const std::vector<Step>& steps);

  /// Whether some step could use a value of this name.
  [[nodiscard]] bool knows(std::string_view heading) const;
  /// Those that the steps name. It is all that they need, unless takes_all().
  [[nodiscard]] std::vector<std::string> named_columns() const;
  [[nodiscard]] bool takes_all() const;
  [[nodiscard]] bool is_only_bulk() const;

  /// Names an item's values. `optional` are those that a table may lack, or generate itself.
  /// @throws Error  Errc::usage if a step lacks a value, or a table would drop one.
  void bind(const std::vector<std::string>& headings,
            const std::vector<std::string>& optional = {});

  /// Where one of an item's values goes.
  struct Uses {
    std::string heading;
    std::vector<detail::Column> columns{};
    bool has_unknown = false;  ///< It also fills a placeholder whose type could not be told.
  };
  /// After bind().
  [[nodiscard]] const std::vector<Uses>& uses() const { return uses_; }

  void apply(Transaction& tx, std::span<const Values> items) const;

 private:
  struct Part {
    const Step* step;
    std::string sql{};
    std::optional<Placeholders> placeholders{};
    Types types{};
    std::vector<std::optional<std::size_t>>
        sources{};  ///< For each, the item's value, if it takes one.
    detail::TableShape table{};
    Destination destination{};
    bool is_file = false;
  };

  void bind_table(Part& part, const std::vector<std::string>& headings,
                  const std::vector<std::string>& optional);
  void write_file(Transaction& tx, const Part& part, std::span<const Values> items) const;
  void apply_steps(Transaction& tx, std::span<const Values> items) const;

  std::vector<Part> parts_;
  std::vector<Uses> uses_;
  bool row_by_row_ = false;
};

}  // namespace xatm::cli
