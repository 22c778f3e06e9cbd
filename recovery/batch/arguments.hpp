#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <xatm/batch.hpp>

#include "../steps.hpp"

namespace xatm::cli {

enum class DecimalMark : char { point = '.', comma = ',' };
enum class DateOrder : std::uint8_t { dmy, mdy };

/// What the user has said of how a file spells its values.
struct Conventions {
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
};

struct BatchArguments {
  enum class Manner : bool { apply, dry_run };

  std::string run;
  std::optional<std::string> csv;
  Conventions conventions;
  TableInput from;
  std::vector<Step> steps;
  Options options;
  std::optional<std::size_t> chunk_size;
  std::size_t workers = 1;
  std::optional<std::size_t> max_set_aside;
  std::optional<std::string> rejects;
  Manner manner = Manner::apply;
};

}  // namespace xatm::cli
