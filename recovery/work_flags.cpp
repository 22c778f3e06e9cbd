#include "work_flags.hpp"

#include <boost/algorithm/string.hpp>

#include "base/text.hpp"
#include "flags.hpp"

namespace xatm::cli {
namespace {

using Pair = std::pair<std::string, std::string>;

/// It is acted on as it is met, since the order of such flags matters.
template <class Type>
CLI::Option* add_in_order(CLI::App& command, const std::string& flag,
                          const std::function<void(const Type&)>& take,
                          const std::string& summary) {
  return command.add_option_function<Type>(flag, take, summary)
      ->allow_extra_args(false)
      ->trigger_on_parse();
}

Step& last_step(std::vector<Step>& steps, const char* flag) {
  if (steps.empty() ||
      (steps.back().kind != Step::Kind::sql && std::string_view{flag} != "--with")) {
    throw CLI::ValidationError{flag, "put it after the --on that it belongs to"};
  }
  return steps.back();
}

Argument column_argument(const std::string& name) {
  using Ending = std::pair<std::string_view, const char*>;
  for (const auto& [ending, type] :
       {Ending{":text", "text"}, {":number", "decimal"}, {":date", "timestamp"}}) {
    if (name.ends_with(ending)) {
      return {{}, name.substr(0, name.size() - ending.size()), type};
    }
  }
  return {{}, name};
}

template <class Count>
CLI::Option* add_count(CLI::App& command, const std::string& flag,
                       const std::function<void(Count)>& take, const std::string& summary) {
  return add_in_order<std::string>(
             command, flag,
             [take, flag](const std::string& text) {
               const auto count = detail::parse_number<Count>(text);
               if (!count) {
                 throw CLI::ValidationError{flag, "write a whole number, in digits only"};
               }
               take(*count);
             },
             summary)
      ->option_text("N");
}

template <class Choice, class Target>
CLI::Option* add_named(CLI::App& command, const std::string& flag, Target& target,
                       const std::map<std::string, Choice>& choices, const std::string& summary) {
  return command
      .add_option_function<std::string>(
          flag, [&target, choices](const std::string& name) { target = choices.at(name); }, summary)
      ->check(CLI::IsMember(choices));
}

void add_into(CLI::App& command, std::vector<Step>& steps, const char* words, const char* summary) {
  add_in_order<Pair>(
      command, "--into",
      [&steps](const Pair& given) {
        steps.push_back({Step::Kind::table, given.first, given.second});
      },
      summary)
      ->option_text(words);
}

void add_files(CLI::App& command, std::vector<Step>& steps) {
  add_into(command, steps, "NAME FILE", "Write the rows of the --on before it as a CSV file");
  using Triple = std::tuple<std::string, std::string, std::string>;
  add_in_order<Triple>(
      command, "--put",
      [&steps](const Triple& words) {
        const auto& [resource, name, source] = words;
        steps.push_back(
            {.kind = Step::Kind::put, .resource = resource, .text = name, .source = source});
      },
      "Write a copy of SOURCE; - is standard input")
      ->option_text("NAME FILE SOURCE");
  command
      .add_flag_callback(
          "--replace",
          [&steps] {
            if (steps.empty() || steps.back().kind == Step::Kind::sql) {
              throw CLI::ValidationError{"--replace", "put it after an --into or a --put"};
            }
            steps.back().if_exists = IfExists::replace;
          },
          "That file may replace one that exists")
      ->trigger_on_parse();
}

void add_steps(CLI::App& command, std::vector<Step>& steps) {
  add_in_order<Pair>(
      command, "--on",
      [&steps](const Pair& words) {
        steps.push_back({Step::Kind::sql, words.first, words.second});
      },
      "SQL, or @FILE, for a resource; repeat it, in order")
      ->option_text("NAME SQL");
  add_in_order<std::string>(
      command, "--value",
      [&steps](const std::string& text) {
        last_step(steps, "--value").arguments.push_back({text});
      },
      "For the next placeholder of that SQL")
      ->option_text("TEXT");
  command
      .add_flag_callback(
          "--null", [&steps] { last_step(steps, "--null").arguments.emplace_back(); },
          "NULL for the next placeholder")
      ->trigger_on_parse();
  add_count<std::uint64_t>(
      command, "--expect",
      [&steps](std::uint64_t rows) { last_step(steps, "--expect").expect = rows; },
      "Roll back unless that SQL matches N rows");
}

void add_options(CLI::App& command, Options& options) {
  command.add_option("--label", options.label, "What an operator sees if it gets stuck")
      ->option_text("TEXT");
  add_named<Isolation>(command, "--isolation", options.isolation,
                       {{"server_default", Isolation::server_default},
                        {"read_committed", Isolation::read_committed},
                        {"repeatable_read", Isolation::repeatable_read},
                        {"serializable", Isolation::serializable},
                        {"strict", Isolation::strict}},
                       "read_committed, repeatable_read, serializable, strict")
      ->option_text("LEVEL");
  add_duration(command, "--timeout", options.timeout, "Roll back if undecided after, say, 5s");
}

void add_input(CLI::App& command, BatchArguments& arguments) {
  CLI::Option* csv =
      add_text(command, "--csv", arguments.csv, "The items, under a header; - is standard input")
          ->option_text("FILE");
  CLI::Option* from = command
                          .add_option_function<Pair>(
                              "--from",
                              [&input = arguments.from](const Pair& words) {
                                std::tie(input.resource, input.table) = words;
                              },
                              "Or a table's rows, in the order of its key")
                          ->option_text("NAME TABLE")
                          ->excludes(csv);
  add_text(command, "--where", arguments.from.where, "Only the rows that meet this")
      ->option_text("SQL")
      ->needs(from);
  add_choice(command, "--delete", arguments.from.then, TableInput::Then::delete_rows,
             "Delete each row in the same transaction")
      ->option_text(" ")
      ->needs(from);
  add_named<DecimalMark>(command, "--decimal-mark", arguments.conventions.decimal_mark,
                         {{"point", DecimalMark::point}, {"comma", DecimalMark::comma}},
                         "point or comma, for numbers such as 1,234")
      ->option_text("MARK")
      ->needs(csv);
  add_named<DateOrder>(command, "--date-order", arguments.conventions.date_order,
                       {{"dmy", DateOrder::dmy}, {"mdy", DateOrder::mdy}},
                       "dmy or mdy, for dates such as 01/02/2026")
      ->option_text("ORDER")
      ->needs(csv);
}

}  // namespace

void declare_exec(CLI::App& command, ExecArguments& arguments) {
  add_steps(command, arguments.steps);
  add_files(command, arguments.steps);
  add_options(command, arguments.options);
  add_text(command, "--once", arguments.options.once,
           "Commit at most once under this key, until pruned")
      ->option_text("KEY");
}

void declare_batch(CLI::App& command, BatchArguments& arguments) {
  std::vector<Step>& steps = arguments.steps;
  add_text(command, "--run", arguments.run, "Under a new name, the same items are applied again")
      ->required()
      ->option_text("NAME");
  add_input(command, arguments);
  add_into(command, steps, "NAME TABLE",
           "Insert each item into a table, or a CSV file named with {}");
  add_steps(command, steps);
  add_in_order<std::string>(
      command, "--with",
      [&steps](const std::string& list) {
        std::vector<std::string> names;
        for (std::string& name : boost::split(names, list, boost::is_any_of(","))) {
          boost::trim(name);
          if (name.empty()) {
            throw CLI::ValidationError{"--with", "a column's name is empty"};
          }
          last_step(steps, "--with").arguments.push_back(column_argument(name));
        }
      },
      "Columns for the next placeholders, or for that table")
      ->option_text("A,B");
  add_count<std::size_t>(
      command, "--chunk-size", [&arguments](std::size_t size) { arguments.chunk_size = size; },
      "Items in one transaction");
  add_count<std::size_t>(
      command, "--workers", [&arguments](std::size_t count) { arguments.workers = count; },
      "Transactions at once; 1 keeps the order");
  add_count<std::size_t>(
      command, "--max-set-aside",
      [&arguments](std::size_t count) { arguments.max_set_aside = count; },
      "Failed items that do not stop the run");
  add_text(command, "--rejects", arguments.rejects,
           "Close failed items, and write them to this CSV")
      ->option_text("FILE");
  add_choice(command, "--dry-run", arguments.manner, BatchArguments::Manner::dry_run,
             "Check the input and the steps, and apply nothing");
  add_options(command, arguments.options);
}

}  // namespace xatm::cli
