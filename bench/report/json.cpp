#include <array>
#include <boost/describe.hpp>
#include <boost/json.hpp>
#include <cmath>

#include "base/text.hpp"
#include "report/output.hpp"

namespace xatm::report {

BOOST_DESCRIBE_ENUM(Pattern, local, xa, saga, tcc, undo, outbox, half)
BOOST_DESCRIBE_ENUM(Scale, linear, logarithmic)
BOOST_DESCRIBE_ENUM(Stroke, solid, dashed, dotted)
BOOST_DESCRIBE_ENUM(Activity, round_trip, flushing_round_trip, log_flush, row_lock)
BOOST_DESCRIBE_ENUM(Charge, blocks, holds_locks, loses_concurrency, no_long_transactions)
BOOST_DESCRIBE_ENUM(Answer, yes, no, too_close)
BOOST_DESCRIBE_ENUM(Ending, complete, unfinished, failed)

BOOST_DESCRIBE_STRUCT(Spread, (), (median, lowest, highest))
BOOST_DESCRIBE_STRUCT(Axis, (), (title, unit, scale))
BOOST_DESCRIBE_STRUCT(Point, (), (x, y))
BOOST_DESCRIBE_STRUCT(Curve, (), (label, pattern, stroke, points))
BOOST_DESCRIBE_STRUCT(LineChart, (), (title, x, y, curves))
BOOST_DESCRIBE_STRUCT(Bars, (), (label, pattern, values))
BOOST_DESCRIBE_STRUCT(BarChart, (), (title, categories, value, series))
BOOST_DESCRIBE_STRUCT(Span, (), (activity, label, from_ms, to_ms))
BOOST_DESCRIBE_STRUCT(Lane, (), (label, spans))
BOOST_DESCRIBE_STRUCT(Timeline, (), (title, pattern, lanes, acknowledged_ms))
BOOST_DESCRIBE_STRUCT(Table, (), (title, columns, rows))
BOOST_DESCRIBE_STRUCT(Verdict, (), (key, question, answer, evidence, charge))
BOOST_DESCRIBE_STRUCT(Findings, (), (exhibits, explanation, verdicts, caveats))
BOOST_DESCRIBE_STRUCT(Chapter, (), (number, name, title, prediction, command, seconds, findings))
BOOST_DESCRIBE_STRUCT(Fact, (), (name, value))
BOOST_DESCRIBE_STRUCT(Report, (), (setup, chapters, ending, failure))

namespace {

// Boost.JSON does not say which alternative of a variant it wrote.
void name_kinds(const Report& report, boost::json::value& results) {
  constexpr std::array kinds{"lines", "bars", "timeline", "table"};
  static_assert(kinds.size() == std::variant_size_v<Exhibit>);
  for (std::size_t chapter = 0; chapter < report.chapters.size(); ++chapter) {
    auto& written = results.at("chapters").at(chapter).at("findings").at("exhibits");
    const auto& exhibits = report.chapters[chapter].findings.exhibits;
    for (std::size_t index = 0; index < exhibits.size(); ++index) {
      written.at(index).as_object()["kind"] = kinds.at(exhibits[index].index());
    }
  }
}

// Boost.JSON writes stray bytes and NaN as they are, and no parser would read the result.
void make_parsable(boost::json::value& root) {
  std::vector<boost::json::value*> pending{&root};
  while (!pending.empty()) {
    boost::json::value& value = *pending.back();
    pending.pop_back();
    if (auto* object = value.if_object()) {
      for (auto& member : *object) {
        pending.push_back(&member.value());
      }
    } else if (auto* array = value.if_array()) {
      for (auto& element : *array) {
        pending.push_back(&element);
      }
    } else if (auto* text = value.if_string()) {
      *text = detail::printable_but_for_controls(*text);
    } else if (value.is_double() && !std::isfinite(value.get_double())) {
      value = nullptr;
    }
  }
}

}  // namespace

std::string to_json(const Report& report) {
  boost::json::value results = boost::json::value_from(report);
  results.as_object()["format"] = format_version;
  auto& labels = results.as_object()["labels"].emplace_object();
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<Pattern>>(
      [&](auto pattern) { labels[pattern.name] = label(pattern.value); });
  name_kinds(report, results);
  make_parsable(results);
  return boost::json::serialize(results);
}

}  // namespace xatm::report
