#include <fmt/format.h>

#include <algorithm>

#include "../commands.hpp"
#include "../output.hpp"
#include "../work_views.hpp"
#include "api/access.hpp"
#include "batch/batch_run.hpp"
#include "csv_file.hpp"
#include "progress.hpp"
#include "rejects.hpp"
#include "transaction/branch_state.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

constexpr std::size_t most_rejects = 1000;
/// Where every step is an --into, a commit costs as much as a thousand rows.
constexpr std::size_t bulk_rows = 20'000;
constexpr std::size_t bulk_bytes = std::size_t{4} << 20U;
constexpr std::size_t bulk_table_rows = 2'500;

void validate(const BatchArguments& arguments, const Config& config) {
  const auto require = [](bool holds, const std::string& cause, const char* remedy) {
    if (!holds) {
      throw Error{Errc::usage, cause, remedy};
    }
  };
  require(arguments.csv || !arguments.from.resource.empty(), "the batch has no input",
          "add --csv FILE or --from NAME TABLE");
  require(!arguments.steps.empty() || arguments.from.then == TableInput::Then::delete_rows,
          "the batch has nothing to do", "add --into NAME TABLE or --on NAME SQL");
  for (const Step& step : arguments.steps) {
    require_resource(config, step.resource);
    require(step.kind == Step::Kind::sql || !config.resources.at(step.resource).read_only,
            fmt::format("resource '{}' is read_only", step.resource),
            "copy --into one that the job may write");
  }
}

class BatchCommand {
 public:
  BatchCommand(const Config& config, const BatchArguments& arguments, BatchReport& report)
      : arguments_{arguments},
        report_{report},
        file_{arguments.csv ? std::optional<CsvFile>{*arguments.csv} : std::nullopt},
        manager_{config, report_event},
        batch_{
            .name = arguments.run,
            .workers = arguments.workers,
            .max_set_aside = arguments.max_set_aside.value_or(arguments.rejects ? most_rejects : 0),
            .options = arguments.options,
            .set_aside = SetAside{arguments.rejects.has_value()}} {
    Transaction tx = manager_.begin();
    plan_.emplace(tx, arguments.steps);
    file_ ? take_file(*file_, *plan_) : take_table(tx, *plan_);
    batch_.chunk_size = arguments.chunk_size.value_or(batch_.chunk_size);
  }

  void run() {
    if (arguments_.rejects) {
      rejects_text(rejected_items(coordinator(), batch_.name)).require_room_in(*arguments_.rejects);
    }
    if (arguments_.manner == BatchArguments::Manner::dry_run) {
      report_.summary = preview_batch(coordinator(), batch_);
      report_.state = BatchReport::State::dry_run;
      return;
    }
    Progress progress;
    batch_.stop = progress.stop_token();
    batch_.progress = [&](const Summary& summary) { progress.update(summary); };
    try {
      report_.summary = manager_.run_batch(batch_);
    } catch (const Error& error) {
      report_.summary = progress.summary();
      report_.set_aside = locate(report_.summary.set_aside);
      if (const auto* failed = dynamic_cast<const ItemFailed*>(&error)) {
        report_.stopped_at = locate({failed->failed()}).front();
      }
      save_rejects_if_possible();
      throw;
    }
    report_.set_aside = locate(report_.summary.set_aside);
    save_rejects();
    if (report_.summary.remaining() == 0 && report_.summary.pending == 0) {
      report_.state =
          report_.set_aside.empty() ? BatchReport::State::done : BatchReport::State::set_aside;
    }
  }

 private:
  [[nodiscard]] Coordinator& coordinator() const { return Access::coordinator(manager_); }

  void take_file(CsvFile& file, Plan& plan) {
    if (!plan.takes_all() && plan.named_columns().empty()) {
      throw Error{Errc::usage, "no step uses a column of the file",
                  "follow an --on with --with and the columns for its placeholders"};
    }
    file.find_header(plan);
    headings_ = file.headings();
    plan.bind(headings_);
    if (plan.is_only_bulk()) {
      batch_.chunk_size = std::clamp<std::size_t>(bulk_bytes / file.bytes_per_row(), 1, bulk_rows);
    }
    batch_.input = [&](const Batch::Emit& emit) {
      file.emit_items(plan, arguments_.conventions, CsvFile::BadValues{batch_.max_set_aside > 0},
                      emit);
    };
    batch_.work = [&](Transaction& tx, std::span<const Values> items) {
      file.require_readable(items);
      plan.apply(tx, items);
    };
  }

  void take_table(Transaction& tx, Plan& plan) {
    TableInput& from = batch_.from.emplace(arguments_.from);
    TableShape table;
    tx.on(from.resource).state().attempt([&](SqlConnection& connection) {
      table = read_shape(connection, from.table);
    });
    const std::vector<std::string> named = plan.named_columns();
    std::vector<std::string> generated;
    for (const Column& column : table.columns) {
      // With no column named, the rows are still shown whole if they fail.
      if (plan.takes_all() || named.empty() || arguments_.rejects ||
          std::ranges::any_of(
              named, [&](const std::string& name) { return is_heading_of(name, column.name); })) {
        headings_.push_back(column.name);
      }
      if (column.source == Column::Source::generated) {
        generated.push_back(column.name);
      }
    }
    for (const std::string& name : named) {
      static_cast<void>(table.at(name));
    }
    from.columns = headings_;
    plan.bind(headings_, generated);
    if (plan.is_only_bulk()) {
      batch_.chunk_size = bulk_table_rows;
    }
    batch_.work = [&](Transaction& chunk, std::span<const Values> items) {
      plan.apply(chunk, items);
    };
  }

  [[nodiscard]] std::map<std::uint64_t, CsvRow> rows_of(
      const std::vector<FailedItem>& items) const {
    std::set<std::uint64_t> numbers;
    for (const FailedItem& item : items) {
      numbers.insert(item.number);
    }
    return file_ ? file_->rows_of(numbers) : std::map<std::uint64_t, CsvRow>{};
  }

  /// With a file, each has its line, and its cells as they were written there.
  [[nodiscard]] std::vector<Failure> locate(const std::vector<FailedItem>& items) const {
    const auto rows = rows_of(items);
    std::vector<Failure> failures;
    for (const FailedItem& item : items) {
      Failure& failure = failures.emplace_back(Failure{item});
      if (const auto row = rows.find(item.number); row != rows.end()) {
        failure.line = row->second.line;
        failure.item.item.assign(row->second.cells.begin(), row->second.cells.end());
      }
    }
    return failures;
  }

  [[nodiscard]] RejectsText rejects_text(const std::vector<FailedItem>& items) const {
    RejectsText text{headings_, file_ ? file_->separator() : ','};
    for (const Failure& failure : locate(items)) {
      text.add(failure.item.item, failure.line, failure.item.cause);
    }
    return text;
  }

  /// From the log, so that the file never holds a row that this run could still apply.
  void save_rejects() const {
    if (const auto items = arguments_.rejects ? rejected_items(coordinator(), batch_.name)
                                              : std::vector<FailedItem>{};
        !items.empty()) {
      rejects_text(items).save(*arguments_.rejects);
    }
  }

  void save_rejects_if_possible() const {
    try {
      if (report_.summary.total > 0) {  // or the input may not be the run's
        save_rejects();
      }
    } catch (const Error& error) {
      warn("the rejects have not been written: " + error.cause());
    }
  }

  const BatchArguments& arguments_;
  BatchReport& report_;
  std::optional<CsvFile> file_;
  Manager manager_;
  std::optional<Plan> plan_;
  std::vector<std::string> headings_;
  Batch batch_;
};

ExitStatus conclude(const BatchReport& report, const BatchArguments& arguments) {
  if (report.summary.pending > 0) {
    warn(fmt::format("a database has yet to hear of {} of those applied: run `xatm recover`",
                     report.summary.pending));
  }
  if (report.state == BatchReport::State::unfinished && report.summary.remaining() > 0) {
    warn("stopped on request; run it again to go on");
  }
  if (report.state == BatchReport::State::set_aside) {
    warn(arguments.rejects
             ? fmt::format("correct the rows in {}, keep its last column, and run that file under "
                           "a new name",
                           *arguments.rejects)
             : "remove the causes and run it again, or add --rejects FILE to correct the rows");
    return ExitStatus::needs_person;
  }
  return report.state == BatchReport::State::unfinished ? ExitStatus::unfinished : ExitStatus::done;
}

}  // namespace

ExitStatus batch(const Context& context, const BatchArguments& arguments, Format format) {
  BatchReport report{arguments.run};
  const auto print = [&] { format == Format::json ? print_json(report) : print_text(report); };
  try {
    validate(arguments, context.config);
    BatchCommand{context.config, arguments, report}.run();
  } catch (const Error& error) {
    report.error = &error;
    print();
    // The run as a whole is not rolled back, and the same command will go on with it.
    const bool is_sqls = error.code() == Errc::statement || error.code() == Errc::parameters;
    if (!report.stopped_at) {
      complain(error);
      return status_of(Error{error}, is_sqls ? ExitStatus::usage : ExitStatus::unfinished);
    }
    complain({error.code(),
              fmt::format("{} stopped the run: {}", place_of(*report.stopped_at),
                          report.stopped_at->item.cause),
              arguments.rejects ? "remove the cause, or raise --max-set-aside, and run it again"
                                : "remove the cause and run it again; if the row itself is wrong, "
                                  "add --rejects FILE"});
    return ExitStatus::needs_person;
  }
  print();
  return conclude(report, arguments);
}

}  // namespace xatm::cli
