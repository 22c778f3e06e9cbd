#include <fmt/format.h>

#include "lessons/serialization/mixed_load.hpp"

namespace xatm::bench::serialization {
namespace {

using report::figure;

/// Goodput, and then anomalies, along one sweep.
void chart_sweep(const MixedResults& results, const std::vector<Crowd>& crowds,
                 std::size_t Crowd::*varied, const char* x_title, const std::string& condition,
                 std::vector<report::Exhibit>& exhibits) {
  const auto chart = [&](const report::Axis& y, const char* counter) {
    report::LineChart lines{.title = fmt::format("{} {}", y.title, condition),
                            .x = {x_title, "", report::Scale::logarithmic},
                            .y = y};
    for (const Level& level : compared_levels) {
      report::Curve curve{.label = level.label};
      for (const Crowd& crowd : crowds) {
        curve.points.push_back(
            {static_cast<double>(crowd.*varied), results.of(level, crowd, counter)});
      }
      lines.curves.push_back(std::move(curve));
    }
    return lines;
  };
  exhibits.emplace_back(chart({"Goodput", "commits/s"}, "per_second"));
  exhibits.emplace_back(chart({"Anomalies", "in 100 commits"}, "anomalies"));
}

report::Table crowd_table(const MixedResults& results, const Crowd& crowd) {
  report::Table table{
      fmt::format("{} clients on {} customers", crowd.clients, crowd.customers),
      {"Level", "Goodput (commits/s)", "Anomalies (in 100 commits)", "Waiting (ms a commit)",
       "Serialization failures (for 100 commits)", "Deadlocks (for 100 commits)",
       "Fallbacks (for 100 commits)", "Given up in a turn"}};
  for (const Level& level : compared_levels) {
    auto& row = table.rows.emplace_back(1, std::string{level.label});
    for (const char* counter : {"per_second", "anomalies", "waiting_ms", "serialization_failures",
                                "deadlocks", "fallbacks", "aborted"}) {
      row.emplace_back(results.of(level, crowd, counter));
    }
  }
  return table;
}

report::Table totals_table(const MixedResults& results) {
  report::Table table{
      "Anomalies in all turns",
      {"Level", "Audits that saw half of a transfer", "Invoice numbers used twice"}};
  for (const Level& level : compared_levels) {
    const Anomalies& total = results.totals.at(level.name);
    table.rows.push_back({std::string{level.label},
                          fmt::format("{} of {}", total.wrong_audits, total.audits),
                          fmt::format("{} of {}", total.duplicate_invoices, total.invoices)});
  }
  return table;
}

std::vector<report::Exhibit> mixed_exhibits(const MixedResults& results) {
  std::vector<report::Exhibit> all;
  chart_sweep(results, results.by_clients, &Crowd::clients, "Clients",
              fmt::format("as more clients share {} customers", results.contended.customers), all);
  chart_sweep(results, results.by_customers, &Crowd::customers, "Customers",
              fmt::format("as {} clients spread over more customers", results.contended.clients),
              all);
  all.emplace_back(totals_table(results));
  all.emplace_back(crowd_table(results, results.contended));
  if (results.by_customers.back() != results.contended) {
    all.emplace_back(crowd_table(results, results.by_customers.back()));
  }
  return all;
}

std::string anomalies_at(const MixedResults& results, const Level& level) {
  const Anomalies& total = results.totals.at(level.name);
  return fmt::format("{} of {} audits were wrong and {} of {} invoice numbers were duplicates",
                     total.wrong_audits, total.audits, total.duplicate_invoices, total.invoices);
}

/// A run that provoked no anomaly at a weaker level says nothing for a stronger one.
std::vector<report::Verdict> anomaly_verdicts(const MixedResults& results) {
  using report::Answer;
  const auto shows = [&](const Level& level) { return results.totals.at(level.name).count() > 0; };
  const Answer if_none = shows(read_committed) ? Answer::yes : Answer::too_close;
  return {{"serialization.per_server.anomalies",
           "Does SERIALIZABLE on each server still let anomalies through?",
           shows(per_server) ? Answer::yes : Answer::too_close,
           fmt::format("With it, {}; at read committed, {}.", anomalies_at(results, per_server),
                       anomalies_at(results, read_committed))},
          {"serialization.no_anomalies", "Do serializable and strict keep every anomaly out?",
           shows(serializable) || shows(strict) ? Answer::no : if_none,
           fmt::format("At serializable, {}; at strict, {}.", anomalies_at(results, serializable),
                       anomalies_at(results, strict))}};
}

/// The charge is that concurrency must be lost, so the better of the two safe levels answers it.
report::Verdict crowd_verdict(const MixedResults& results, const Crowd& crowd, const char* key) {
  const auto share = [&](const Level& level) {
    return results.standings
        .ratio(case_name(level, crowd.name()), case_name(read_committed, crowd.name()))
        .spread();
  };
  const report::Spread parallel = share(serializable);
  const report::Spread exclusive = share(strict);
  return {fmt::format("serialization.mixed.{}", key),
          fmt::format("With {} clients on {} customers, do serializable and strict both make under "
                      "{} of read committed's goodput?",
                      crowd.clients, crowd.customers, fair_share),
          falls_short(parallel.median > exclusive.median ? parallel : exclusive),
          fmt::format(
              "Serializable made {} of it, with {} serialization failures and {} fallbacks "
              "for 100 commits, and strict made {}; read committed had {} anomalies in 100.",
              figure(parallel.median),
              figure(results.of(serializable, crowd, "serialization_failures").median),
              figure(results.of(serializable, crowd, "fallbacks").median), figure(exclusive.median),
              figure(results.of(read_committed, crowd, "anomalies").median)),
          report::Charge::loses_concurrency};
}

std::string mixed_explanation(const MixedResults& results) {
  const auto contended = [&](const char* counter) {
    return figure(results.of(per_server, results.contended, counter).median);
  };
  return fmt::format(
      "A customer has an account and a last invoice number on each server. Clients move money "
      "between the two accounts, audit their total, and issue the next invoice number. A wrong "
      "total or a number used twice is an anomaly: no serial order gives either. At SERIALIZABLE, "
      "MySQL locks what it reads, so two readers that both go on to write deadlock, and PostgreSQL "
      "reads a snapshot and aborts what it cannot put in order. With {} clients on {} customers, "
      "a commit there waited {} ms, against {} ms at read committed, and 100 commits met {} "
      "deadlocks and {} serialization failures. Yet each server may "
      "choose another order, and over the whole run {}. Strict makes them agree by running one "
      "transaction at a time. Serializable runs them together, makes PostgreSQL refuse one whose "
      "order would differ, and falls back on strict's lock after repeated conflicts.",
      results.contended.clients, results.contended.customers, contended("waiting_ms"),
      figure(results.of(read_committed, results.contended, "waiting_ms").median),
      contended("deadlocks"), contended("serialization_failures"),
      anomalies_at(results, per_server));
}

}  // namespace

report::Findings count_anomalies(Context& context) {
  const MixedResults results = run_mixed_load(context);
  report::Findings findings{mixed_exhibits(results), mixed_explanation(results),
                            anomaly_verdicts(results), results.caveats};
  findings.verdicts.push_back(crowd_verdict(results, results.contended, "contended"));
  if (results.by_customers.back() != results.contended) {
    findings.verdicts.push_back(crowd_verdict(results, results.by_customers.back(), "spread"));
  }
  findings.caveats.emplace_back(
      "Only anomalies that spoil a total or an invoice number are counted, and finding none proves "
      "nothing beyond this run. Waiting is the time that the servers took over reads, updates and "
      "strict's lock, so it includes running them.");
  return findings;
}

}  // namespace xatm::bench::serialization
