#include <boost/json.hpp>
#include <cmath>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "output.hpp"
#include "status_views.hpp"
#include "work_views.hpp"

// The keys are a contract: docs/operations/command.md lists them.

namespace xatm::cli {
namespace {

using namespace detail;
namespace json = boost::json;

json::value text(std::string_view bytes) { return json::string{printable_but_for_controls(bytes)}; }

template <class Item, class Convert>
json::value list(const std::vector<Item>& items, const Convert& convert) {
  json::array array;
  for (const Item& item : items) {
    array.push_back(convert(item));
  }
  return array;
}

template <class Item, class Convert>
json::value maybe(const std::optional<Item>& item, const Convert& convert) {
  return item ? json::value(convert(*item)) : json::value();
}

json::object error_json(const Error& error) {
  return {{"code", to_string(error.code())},
          {"cause", text(error.cause())},
          {"remedy", text(error.remedy())}};
}

json::object blocked_json(const BlockedSession& blocked) {
  return {{"session", raw(blocked.session)},
          {"user", text(blocked.user)},
          {"waited_seconds", blocked.waited.count()},
          {"guess", blocked.certainty == BlockedSession::Certainty::guessed}};
}

json::object branch_json(const BranchStatus& branch) {
  constexpr std::array<std::string_view, 3> states{"prepared", "absent", "unreachable"};
  return {{"resource", text(branch.resource)},
          {"state", states.at(raw(branch.state))},
          {"xid", branch.xid.empty() ? json::value() : text(branch.xid)},
          {"blocks", list(branch.blocks, blocked_json)}};
}

json::object transaction_json(const TransactionStatus& transaction, const Context& context) {
  constexpr std::array<std::string_view, 4> lives{"alive", "dead", "connected", "unknown"};
  const auto& process = transaction.process;
  return {{"id", to_string(transaction.id)},
          {"label", maybe(transaction.label, text)},
          {"age_seconds", maybe(transaction.since, seconds_since)},
          {"owner",
           json::object{{"host", maybe(process, [](const auto& one) { return text(one.host); })},
                        {"pid", maybe(process, [](const auto& one) { return one.pid; })},
                        {"state", lives.at(raw(transaction.owner))}}},
          {"decision", decision_name(transaction.ruling)},
          {"evidence", evidence_of(transaction)},
          {"branches", list(transaction.branches, branch_json)},
          {"next", text(next_command(transaction, context))}};
}

json::object incident_json(const IncidentStatus& mixed, const Context& context) {
  constexpr std::array<std::string_view, 3> kinds{"escaped", "reply_lost", "contradicted"};
  return {{"id", to_string(mixed.id)},
          {"kind", kinds.at(raw(mixed.incident.kind))},
          {"label", text(mixed.incident.label)},
          {"time", iso_time(mixed.incident.time)},
          {"detail", text(mixed.incident.detail)},
          {"next", text(next_command(mixed, context))}};
}

json::object parked_json(const FlexStatus& parked, const Context& context) {
  const auto item_json = [&](const ParkedItem& item) -> json::object {
    const Parked& work = item.work;
    return {{"id", text(item.id)},
            {"pattern", to_string(work.pattern)},
            {"name", text(work.name)},
            {"label", text(work.label)},
            {"reason", text(work.reason)},
            {"time", iso_time(work.time)},
            {"attempts", work.attempts},
            {"ruling", to_string(work.ruling)},
            {"next", text(work.ruling == Parked::Ruling::none
                              ? ruling_command(item, Parked::Ruling::retry, context)
                              : context.program + " status")}};
  };
  return {{"waiting", parked.waiting},
          {"ruled", parked.ruled},
          {"items", list(parked.listed, item_json)}};
}

json::object resource_json(const ResourceStatus& resource) {
  return {{"name", text(resource.name)},
          {"reachable", !resource.error},
          {"error", maybe(resource.error, error_json)},
          {"blocks_error", maybe(resource.waits_error, error_json)}};
}

json::object foreign_json(const ForeignBranch& branch) {
  return {{"resource", text(branch.resource)},
          {"xid", text(branch.name)},
          {"literal", text(branch.literal)},
          {"commit_sql", text(branch.commit_sql)},
          {"rollback_sql", text(branch.rollback_sql)}};
}

json::value runs_json(const std::map<std::string, BatchRecord>& runs) {
  json::array array;
  for (const auto& [name, run] : runs) {
    array.push_back(json::object{{"name", text(name)},
                                 {"total", run.total},
                                 {"done", run.done},
                                 {"started", iso_time(run.started)},
                                 {"advanced", iso_time(run.advanced)}});
  }
  return array;
}

json::object once_json(const OnceStatus& once) {
  constexpr std::array<std::string_view, 3> states{"done", "not_done", "unknown"};
  return {{"key", text(once.key)},
          {"state", states.at(raw(once.state))},
          {"id", maybe(once.record, [](const auto& one) { return text(one.transaction); })},
          {"time", maybe(once.record, [](const auto& one) { return text(iso_time(one.time)); })}};
}

json::object audit_json(const AuditEntry& entry) {
  return {{"time", iso_time(entry.time)},
          {"who", text(entry.who)},
          {"action", text(entry.action)},
          {"id", entry.subject.empty() ? json::value() : text(entry.subject)},
          {"detail", text(entry.detail)},
          {"reason", text(entry.reason)}};
}

// A decimal is a string, which no reader rounds.
json::value value_json(const Value& value) {
  return std::visit(
      Overloaded{[](std::monostate) { return json::value(); },
                 [](bool truth) { return json::value(truth); },
                 [](std::int64_t number) { return json::value(number); },
                 [](std::uint64_t number) { return json::value(number); },
                 [&](double number) {
                   return std::isfinite(number) ? json::value(number) : text(text_of(value));
                 },
                 [&](Timestamp) { return text(text_of(value).replace(10, 1, "T") + 'Z'); },
                 [&](const auto&) { return text(text_of(value)); }},
      value.variant());
}

json::value result_json(const Result& result) {
  json::array rows;
  for (const Row& row : result) {
    rows.push_back(list(row.values(), value_json));
  }
  return json::object{{"columns", result.empty() ? json::array{} : list(result[0].columns(), text)},
                      {"rows", std::move(rows)}};
}

json::value step_json(const StepReport& step) {
  return json::object{{"resource", text(step.resource)},
                      {"rows", step.rows},
                      {"results", list(step.results, result_json)}};
}

json::value failure_json(const Failure& failure) {
  return json::object{{"item", failure.item.number},
                      {"line", maybe(failure.line, std::identity{})},
                      {"values", list(failure.item.item, value_json)},
                      {"cause", text(failure.item.cause)}};
}

std::string_view state_of(const ExecReport& report) {
  if (report.error == nullptr) {
    return report.receipt.already_done ? "already_done" : "committed";
  }
  if (dynamic_cast<const InDoubt*>(report.error) != nullptr) {
    return "in_doubt";
  }
  return dynamic_cast<const Mixed*>(report.error) != nullptr ? "mixed" : "rolled_back";
}

}  // namespace

void print_json(const ExecReport& report) {
  const auto* ended = dynamic_cast<const TransactionError*>(report.error);
  const std::string& id = ended != nullptr ? ended->id() : report.receipt.id;
  say(json::serialize(
      json::object{{"state", state_of(report)},
                   {"id", id.empty() ? json::value() : text(id)},
                   {"pending", list(report.receipt.pending, text)},
                   {"steps", list(report.steps, step_json)},
                   {"error", report.error != nullptr ? json::value(error_json(*report.error))
                                                     : json::value()}}));
}

void print_json(const BatchReport& report) {
  constexpr std::array<std::string_view, 4> states{"done", "dry_run", "set_aside", "unfinished"};
  const Summary& summary = report.summary;
  say(json::serialize(
      json::object{{"run", text(report.run)},
                   {"state", states.at(raw(report.state))},
                   {"total", summary.total},
                   {"applied", summary.applied},
                   {"already_done", summary.already_done},
                   {"remaining", summary.remaining()},
                   {"pending", summary.pending},
                   {"retried", summary.retried},
                   {"set_aside", list(report.set_aside, failure_json)},
                   {"stopped_at", maybe(report.stopped_at, failure_json)},
                   {"error", report.error != nullptr ? json::value(error_json(*report.error))
                                                     : json::value()}}));
}

void print_json(const Status& status, const Context& context) {
  say(json::serialize(json::object{
      {"job", status.job},
      {"state", state_name(exit_status_of(status))},
      {"log", text(status.log.string())},
      {"log_id", maybe(status.log_id, [](LogId id) { return text(base36(raw(id))); })},
      {"refusals", list(status.refusals, error_json)},
      {"resources", list(status.resources, resource_json)},
      {"transactions",
       list(status.transactions, [&](const auto& one) { return transaction_json(one, context); })},
      {"incidents",
       list(status.incidents, [&](const auto& one) { return incident_json(one, context); })},
      {"parked", parked_json(status.flex, context)},
      {"flex_runs", status.flex.open_runs},
      {"runs", runs_json(status.unfinished_runs)},
      {"once", maybe(status.once, once_json)},
      {"foreign", list(status.foreign, foreign_json)}}));
}

void print_json(const std::vector<AuditEntry>& trail) {
  say(json::serialize(json::object{{"entries", list(trail, audit_json)}}));
}

}  // namespace xatm::cli
