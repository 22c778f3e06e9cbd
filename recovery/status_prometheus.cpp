#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.hpp"
#include "status_views.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

/// Each transaction is a series of its own, and a monitor should not get thousands at once.
constexpr std::size_t most_series = 100;

std::string label(std::string_view name, std::string_view value) {
  std::string escaped;
  for (const char letter : printable(value)) {
    escaped.append(letter == '\\' || letter == '"' ? 1 : 0, '\\');
    escaped += letter;
  }
  return fmt::format(",{}=\"{}\"", name, escaped);
}

class Gauges {
 public:
  explicit Gauges(const std::string& job) : job_{job} {}

  /// Begins one that add() gives its series.
  void begin(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP xatm_{0} {1}\n# TYPE xatm_{0} gauge\n", name, help);
  }

  template <class Number>
  void add(Number value, const std::string& labels = {}) {
    text_ += fmt::format("xatm_{}{{name=\"{}\"{}}} {}\n", name_, job_, labels, +value);
  }

  template <class Number>
  void set(std::string_view name, std::string_view help, Number value) {
    begin(name, help);
    add(value);
  }

  /// One series for each of the first items.
  template <class Item, class Labels, class Read>
  void set_each(std::string_view name, std::string_view help, const std::vector<Item>& items,
                const Labels& labels, const Read& read) {
    begin(name, help);
    for (const Item& item : std::span{items}.first(std::min(items.size(), most_series))) {
      add(std::invoke(read, item), labels(item));
    }
  }

  [[nodiscard]] std::string take() { return std::move(text_); }

 private:
  const std::string& job_;
  std::string_view name_;
  std::string text_;
};

void add_live_work(Gauges& gauges, const LiveWork& live) {
  std::int64_t oldest = 0;
  for (const OpenStatus& open : live.open) {
    oldest = std::max(oldest, open.since ? seconds_since(*open.since) : 0);
  }
  gauges.set("open_transactions", "Transactions that have been open for over a second.",
             live.open.size());
  gauges.set("oldest_open_seconds", "The greatest known age among them.", oldest);
  gauges.set("stuck_transactions", "Those that have kept others waiting too long.",
             std::ranges::count_if(live.open, &OpenStatus::is_stuck));
  gauges.set("processes", "Live processes of the job.", live.processes.size());
  const auto process = [](const ProcessStatus& one) {
    return label("host", one.process.host) + label("pid", std::to_string(one.process.pid)) +
           label("epoch", std::to_string(raw(one.epoch)));
  };
  const auto set_recent = [&](std::string_view name, std::string_view help,
                              double (*read)(const Throughput&)) {
    gauges.set_each(name, help, live.processes, process, [&](const ProcessStatus& one) {
      return read(one.recent.value_or(Throughput{}));
    });
  };
  set_recent("process_commits_per_second", "Lately.",
             [](const Throughput& one) { return one.per_second(one.committed); });
  set_recent("process_rollbacks_per_second", "Lately.",
             [](const Throughput& one) { return one.per_second(one.rolled_back); });
  set_recent("process_mean_seconds", "From begin to receipt, lately.",
             [](const Throughput& one) { return static_cast<double>(one.mean_micros) / 1e6; });
  set_recent("process_p99_seconds", "The same, for 99 in 100 at most.",
             [](const Throughput& one) { return static_cast<double>(one.p99_micros) / 1e6; });
}

void add_batches(Gauges& gauges, const std::vector<BatchStatus>& batches) {
  gauges.set("unfinished_runs", "Batches with items still to apply.", batches.size());
  const auto run = [](const BatchStatus& one) { return label("run", one.name); };
  gauges.set_each("batch_items_left", "Items that are not done.", batches, run,
                  [](const BatchStatus& one) { return one.run.total - one.run.done; });
  gauges.set_each("batch_copies", "Live copies.", batches, run, &BatchStatus::copies);
  gauges.set_each("batch_items_per_second", "Of all copies, lately.", batches, run,
                  [](const BatchStatus& one) { return one.items_per_second.value_or(0); });
  gauges.set_each("batch_set_aside", "Items that have failed.", batches, run,
                  &BatchStatus::set_aside);
}

void add_messages(Gauges& gauges, const MessagesStatus& messages) {
  gauges.set("messages_stuck",
             "1 if the broker is unreachable, or an outbox or a group does not move.",
             messages.is_stuck());
  gauges.set_each(
      "outbox_waiting", "Messages that have yet to reach the broker.", messages.outboxes,
      [](const OutboxStatus& one) {
        return label("resource", one.resource) + label("space", one.space);
      },
      &OutboxStatus::waiting);
  const auto queue = [](const QueueStatus& one) {
    return label("space", one.space) + label("topic", one.topic) + label("group", one.group);
  };
  gauges.set_each("consumer_lag", "Messages that the group has not been given yet.",
                  messages.queues, queue, [](const QueueStatus& one) { return one.lag.waiting; });
  gauges.set_each(
      "consumer_lag_seconds", "The age of the oldest of them.", messages.queues, queue,
      [](const QueueStatus& one) { return one.lag.oldest.value_or(Millis{}).count() / 1000; });
}

}  // namespace

std::string prometheus_text(const Status& status) {
  std::int64_t oldest = 0;
  std::set<std::pair<std::string, SessionId>> blocked;
  const auto note_blocked = [&](const auto& branches) {
    for (const auto& branch : branches) {
      for (const BlockedSession& session : branch.blocks) {
        blocked.emplace(branch.resource, session.session);
      }
    }
  };
  for (const TransactionStatus& transaction : status.transactions) {
    oldest = std::max(oldest, transaction.since ? seconds_since(*transaction.since) : 0);
    note_blocked(transaction.branches);
  }
  for (const OpenStatus& open : status.live.open) {
    note_blocked(open.branches);
  }
  Gauges gauges{status.job};
  gauges.set("status", "0 clean, 2 misconfigured, 3 unfinished, 4 needs a person.",
             raw(exit_status_of(status)));
  gauges.set("refusals", "Reasons not to trust the log or a database.", status.refusals.size());
  gauges.set("incidents", "Outcomes that a person has yet to acknowledge.",
             status.incidents.size());
  gauges.set("unfinished_transactions", "Transactions with a branch still to finish.",
             status.transactions.size());
  gauges.set("oldest_unfinished_seconds", "The greatest known age among them.", oldest);
  gauges.set("blocked_sessions", "Sessions that wait for them, or for an open one.",
             blocked.size());
  gauges.set("foreign_branches", "Other managers' prepared branches.", status.foreign.size());
  add_live_work(gauges, status.live);
  add_batches(gauges, status.batches);
  gauges.set("flex_runs", "Sagas, TCCs and undo runs neither finished nor parked.",
             status.flex.open_runs);
  gauges.set("flex_runs_stuck", "Those that keep failing.", status.runs.stuck);
  gauges.set("parked", "Parked work that waits for a person.", status.flex.waiting);
  gauges.set("parked_ruled", "Parked work that waits for the job to obey a ruling.",
             status.flex.ruled);
  add_messages(gauges, status.messages);
  gauges.set_each(
      "resource_up", "Whether the resource could be scanned.", status.resources,
      [](const ResourceStatus& one) { return label("resource", one.name); },
      [](const ResourceStatus& one) { return !one.error; });
  const auto is_there = [](const auto& /*item*/) { return 1; };
  gauges.set_each(
      "unfinished_info", "The first 100 unfinished transactions.", status.transactions,
      [](const TransactionStatus& one) {
        return label("id", to_string(one.id)) + label("decision", decision_name(one.ruling)) +
               label("label", one.label.value_or(""));
      },
      is_there);
  gauges.set_each(
      "parked_info", "The first 100 parked items.", status.flex.listed,
      [](const ParkedItem& one) {
        return label("id", one.id) + label("pattern", to_string(one.work.pattern)) +
               label("work", one.work.name) + label("ruling", to_string(one.work.ruling));
      },
      is_there);
  return gauges.take();
}

}  // namespace xatm::cli
