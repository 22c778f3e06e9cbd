#include <fmt/format.h>

#include "base/text.hpp"
#include "commands.hpp"
#include "job/job.hpp"
#include "log/value_codec.hpp"
#include "output.hpp"
#include "transaction/attributes.hpp"
#include "transaction/branch_state.hpp"
#include "transaction/retry.hpp"
#include "work_views.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

bool is_one_query(const std::string& sql, Lexis lexis) {
  bool has_rows = false;
  const auto look = [&](const Statement& statement) {
    has_rows =
        statement[0].is({"SELECT", "WITH", "(", "VALUES", "TABLE", "SHOW", "EXPLAIN", "CALL"}) ||
        statement.mentions({"RETURNING"});
  };
  return for_each_statement(sql, lexis, look) == 1 && has_rows;
}

StepReport run_step(Transaction& tx, const Step& step, const std::string& sql) {
  const Branch branch = step.branch(tx);
  const Lexis lexis = as_sql(*branch.state().connection).lexis();
  StepReport report{step.resource};
  if (step.arguments.empty() && !is_one_query(sql, lexis)) {
    report.rows = branch.script(sql);
    return report;
  }
  const Placeholders placeholders{sql, lexis};
  placeholders.require_arguments(step);
  if (Types types(step.arguments.size()); !types.empty()) {
    branch.state().attempt([&](SqlConnection& connection) {
      for_each_statement(sql, lexis, [&](const Statement& statement) {
        note_columns(connection, statement, types);
      });
      step.require_values_fit(types);
    });
  }
  Values values;
  for (const Argument& argument : step.arguments) {
    values.push_back(placeholders.bind(values.size(), argument.value));
  }
  report.results = branch.query_all(sql, std::span<const Value>{values});
  report.rows = as_sql(*branch.state().connection).yield().rows;
  return report;
}

Receipt run_steps(const Context& context, const ExecArguments& arguments,
                  std::vector<StepReport>& reports) {
  Options options = arguments.options;
  std::vector<std::string> sql;
  for (const Step& step : arguments.steps) {
    require_resource(context.config, step.resource);
    Values work{step.resource, sql.emplace_back(step.sql()), step.arguments.size()};
    for (const Argument& argument : step.arguments) {
      work.push_back(argument.value);
    }
    options.fingerprint += encode_values(work);
  }
  static_cast<void>(attributes_of(options, context.config));

  Manager manager{context.config, report_event};
  try {
    return manager.run(options, [&](Transaction& tx) {
      for (reports.clear(); reports.size() < sql.size();) {
        reports.push_back(run_step(tx, arguments.steps[reports.size()], sql[reports.size()]));
      }
    });
  } catch (const RolledBack& error) {
    if (reports.size() == sql.size() || !arguments.steps[reports.size()].text.starts_with('@')) {
      throw;
    }
    const Error reason = without_heading(error);
    throw RolledBack{
        {reason.code(),
         fmt::format("{}: {}", arguments.steps[reports.size()].text.substr(1), reason.cause()),
         reason.remedy(), reason.server_code()},
        error.id()};
  }
}

}  // namespace

ExitStatus exec(const Context& context, const ExecArguments& arguments, Format format) {
  ExecReport report;
  try {
    report.receipt = run_steps(context, arguments, report.steps);
  } catch (const Error& error) {
    if (format == Format::json) {
      print_json(ExecReport{.error = &error});
    }
    throw;
  }
  if (report.receipt.already_done) {
    report.steps.clear();
  }
  format == Format::json ? print_json(report) : print_text(report);
  if (report.receipt.pending.empty()) {
    return ExitStatus::done;
  }
  warn(fmt::format("still pending on {}: run `xatm recover`, and do not repeat the work",
                   fmt::join(report.receipt.pending, ", ")));
  return ExitStatus::unfinished;
}

}  // namespace xatm::cli
