#include <fmt/format.h>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "job/job.hpp"
#include "output.hpp"
#include "transaction/attributes.hpp"

namespace xatm::cli {
namespace {

std::string sql_of(const std::string& resource, const std::string& argument) {
  std::string sql = argument.starts_with('@')
                        ? detail::read_text_file(argument.substr(1), detail::limits::sql_file)
                        : argument;
  if (sql.find_first_not_of(" \t\r\n;") == std::string::npos) {
    throw Error{Errc::usage, fmt::format("the SQL for resource '{}' is empty", resource),
                "give a statement, or @FILE with a file that holds some"};
  }
  return sql;
}

}  // namespace

ExitStatus exec(const Context& context, const ExecArguments& arguments) {
  const Config& config = context.config;
  auto steps = arguments.steps;
  for (auto& [resource, sql] : steps) {
    detail::require_resource(config, resource);
    sql = sql_of(resource, sql);
  }

  static_cast<void>(detail::attributes_of(arguments.options, config));

  Manager manager{
      config, [](const Event& event) {
        // Our own transaction's failure comes as an error too, and once is enough.
        if (event.kind != Event::Kind::needs_person && event.kind != Event::Kind::log_failed) {
          warn((event.kind == Event::Kind::retried ? "trying again: " : "") + event.message);
        }
      }};
  std::vector<std::uint64_t> rows;
  std::optional<Error> in_file;
  const auto work = [&](Transaction& transaction) {
    rows.clear();
    in_file.reset();
    for (const auto& [resource, sql] : steps) {
      const Branch& branch = transaction.on(resource);
      try {
        rows.push_back(branch.script(sql));
      } catch (const Error& error) {
        if (const std::string& argument = arguments.steps[rows.size()].second;
            argument.starts_with('@')) {
          in_file = Error{error.code(), fmt::format("{}: {}", argument.substr(1), error.cause()),
                          error.remedy(), error.server_code()};
        }
        throw;
      }
    }
  };
  Receipt receipt;
  try {
    receipt = manager.run(arguments.options, work);
  } catch (const RolledBack& error) {
    throw in_file ? RolledBack{*in_file, error.id()} : error;
  }

  say((receipt.already_done ? "already done, by " : "committed ") + receipt.id);
  for (std::size_t index = 0; index < rows.size() && !receipt.already_done; ++index) {
    say(fmt::format("  {}: {}", steps[index].first, counted(rows[index], "row", "rows")));
  }
  if (receipt.pending.empty()) {
    return ExitStatus::done;
  }
  warn(fmt::format("still pending on {}: run `xatm recover`, and do not repeat the work",
                   fmt::join(receipt.pending, ", ")));
  return ExitStatus::unfinished;
}

}  // namespace xatm::cli
