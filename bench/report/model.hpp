#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// What a lesson found. The JSON, the page and the terminal's table are all made from this.
namespace xatm::report {

/// A way to make a transfer. Each keeps one colour and one marker throughout the report.
enum class Pattern : std::uint8_t { local, xa, saga, tcc, undo, outbox, half };

/// As in results.json and on the command line: "xa".
std::string_view name(Pattern pattern);
/// For a legend or a table: "XA", "Half messages".
std::string_view label(Pattern pattern);

/// For prose, to three significant digits: "0.0123", "4.5", "12,300".
std::string figure(double value);

/// One quantity over the rounds of a run.
struct Spread {
  double median = 0;
  double lowest = 0;
  double highest = 0;

  /// There must be a sample.
  static Spread of(std::vector<double> samples);
};

enum class Order : std::uint8_t { lower, too_close, higher };

/// How `left` stands to `right`. They are too close to tell if their ranges overlap, or if the
/// larger median is less than `factor` times the smaller.
Order compare(const Spread& left, const Spread& right, double factor = 1.25);

enum class Scale : std::uint8_t { linear, logarithmic };

struct Axis {
  std::string title{};
  std::string unit{};
  Scale scale = Scale::linear;
};

/// Tells apart the curves of one pattern, or of none.
enum class Stroke : std::uint8_t { solid, dashed, dotted };

struct Point {
  double x = 0;
  Spread y{};
};

struct Curve {
  std::string label{};
  std::optional<Pattern> pattern{};
  Stroke stroke = Stroke::solid;
  std::vector<Point> points{};
};

struct LineChart {
  std::string title{};
  Axis x{};
  Axis y{};
  std::vector<Curve> curves{};
};

struct Bars {
  std::string label{};
  std::optional<Pattern> pattern{};
  std::vector<std::optional<Spread>> values{};  ///< One for each category.
};

struct BarChart {
  std::string title{};
  std::vector<std::string> categories{};
  Axis value{};
  std::vector<Bars> series{};
};

enum class Activity : std::uint8_t { round_trip, flushing_round_trip, log_flush, row_lock };

struct Span {
  Activity activity = Activity::round_trip;
  std::string label{};
  double from_ms = 0;
  double to_ms = 0;
};

struct Lane {
  std::string label{};
  std::vector<Span> spans{};
};

struct Timeline {
  std::string title{};
  Pattern pattern = Pattern::xa;
  std::vector<Lane> lanes{};
  std::optional<double> acknowledged_ms{};
};

using Cell = std::variant<std::string, Spread>;

struct Table {
  std::string title{};
  std::vector<std::string> columns{};  ///< With their units.
  std::vector<std::vector<Cell>> rows{};
};

using Exhibit = std::variant<LineChart, BarChart, Timeline, Table>;

/// What is usually said against XA.
enum class Charge : std::uint8_t { blocks, holds_locks, loses_concurrency, no_long_transactions };

enum class Answer : std::uint8_t { yes, no, too_close };

/// Whether a comparison came out as `asked`: `is(compare(xa, saga), Order::higher)`.
Answer is(Order found, Order asked);

/// A question that the run's figures answer. Two runs can be compared by key.
struct Verdict {
  std::string key{};
  std::string question{};
  Answer answer = Answer::too_close;
  std::string evidence{};          ///< One sentence, with the figures.
  std::optional<Charge> charge{};  ///< The charge that `yes` upholds.
};

struct Findings {
  std::vector<Exhibit> exhibits{};
  std::string explanation{};  ///< One paragraph.
  std::vector<Verdict> verdicts{};
  std::vector<std::string> caveats{};  ///< Such as which results the CPUs bound.

  /// Adds those of a lesson's next part.
  void append(const Findings& more);
};

struct Chapter {
  int number = 0;
  std::string name{};  ///< As typed on the command line.
  std::string title{};
  std::string prediction{};  ///< What the reader is asked before seeing the charts.
  std::string command{};     ///< Repeats this lesson.
  double seconds = 0;
  Findings findings{};
};

struct Fact {
  std::string name{};
  std::string value{};
};

enum class Ending : std::uint8_t { complete, unfinished, failed };

struct Report {
  std::vector<Fact> setup{};  ///< Hardware, versions and settings.
  std::vector<Chapter> chapters{};
  Ending ending = Ending::unfinished;
  std::string failure{};
};

}  // namespace xatm::report
