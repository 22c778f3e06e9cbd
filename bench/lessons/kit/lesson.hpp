#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "report/model.hpp"

// To add a lesson, make bench/lessons/NAME/lesson.cpp, and define in it
// `Lesson xatm::bench::NAME::lesson()`. The build finds it, and compiles the files beside it.
namespace xatm::bench {

class Context;

enum class Numbers : std::uint8_t { whole, real };

/// What `--set LESSON.NAME=VALUE` changes. A value outside the range is refused before anything
/// runs, so every combination of values inside the ranges must work.
struct Parameter {
  std::string name{};     ///< With its unit, as in "delay_ms".
  std::string meaning{};  ///< A phrase, for --list.
  double quick = 0;
  double full = 0;
  double lowest = 0;
  double highest = 0;
  Numbers numbers = Numbers::whole;
};

enum class Selection : std::uint8_t { by_default, by_name };

struct Lesson {
  int number = 0;
  std::string name{};  ///< As typed on the command line.
  std::string title{};
  std::string prediction{};  ///< What the reader is asked before seeing the charts.
  std::vector<Parameter> parameters{};
  /// Throwing fails the whole run, unless it is CannotRunHere or the run was interrupted.
  std::function<report::Findings(Context&)> run{};
  Selection selection = Selection::by_default;
};

/// In the order of their numbers.
std::vector<Lesson> all_lessons();

}  // namespace xatm::bench
