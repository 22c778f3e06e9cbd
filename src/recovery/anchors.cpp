#include "recovery/anchors.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/threads.hpp"

namespace xatm::detail {
namespace {

struct Raised {
  DatabaseId database{};
  std::string resource;
  AnchorWrite write;
  std::optional<Primary> primary;
};

/// With `news`, what was seen of the primary replaces its record. Without, it may be the staler.
void remember(Records& records, const Raised& raised, bool news) {
  const Mark& mark = raised.write.mark;
  auto database = tables::databases.get(records, raised.database).value_or(DatabaseRecord{});
  const bool advanced = database.anchored.lags(mark);
  database.resource = raised.resource;
  database.anchored = {std::max(database.anchored.epoch, mark.epoch),
                       std::max(database.anchored.writes, mark.writes)};
  tables::databases.put(records, raised.database, database);

  if (!raised.primary) {
    if (news) {
      tables::primaries.erase(records, raised.database);
    }
    return;
  }
  const Primary& seen = *raised.primary;
  auto primary = tables::primaries.get(records, raised.database)
                     .value_or(PrimaryRecord{seen.server, seen.standbys, {}});
  if (!holds_every_commit(primary, seen)) {
    return;  // another process has moved on to a later primary meanwhile
  }
  if (news) {
    primary.server = seen.server;
    primary.standbys = seen.standbys;
  }
  if (advanced) {
    note_anchor_write(primary, raised.write);
  }
  tables::primaries.put(records, raised.database, primary);
}

void raise_anchor(const Job& job, Log& log, const LogState& known, Epoch own, Visit& visit) {
  const Raised raised{visit.database(),
                      visit.pool->name(),
                      {{own, log.writes()}, wall_time()},
                      visit.sighting.primary};
  visit.anchor(job)->raise({known.header.id, raised.database, raised.write.mark});

  const bool news = is_news(known, raised.database, raised.primary);
  const Change change = [raised, news](Records& records) { remember(records, raised, news); };
  // A new database must be on record before its first branch, or recovery would not miss it.
  if (news || !known.databases.contains(raised.database)) {
    log.write(change);
  } else {
    log.defer(change);
  }
}

}  // namespace

void create_job(Job& job, Scan& scan) {
  require_reached(scan);  // any of them might know of a lost log
  for (const Visit& visit : scan.visits) {
    visit.anchor(job)->create();
  }
  job.log().create(job.config().name);
}

bool plant_anchors(const Job& job, Scan& scan) {
  if (std::any_of(scan.visits.begin(), scan.visits.end(),
                  [](const Visit& visit) { return visit.error.has_value(); })) {
    return false;
  }
  bool planted = false;
  const LogId log = scan.state->header.id;
  for (const Visit& visit : scan.visits) {
    if (!visit.sighting.database()) {
      const auto table = visit.anchor(job);
      if (!std::exchange(planted, true)) {  // another process may have made the log a moment ago
        scan.log->write([](Records& records) { records.rely_on(); });
      }
      // Two first runs with different logs meet at the same first database, and one stops there.
      if (table->plant({log, make_id<DatabaseId>(random_bits()), {}}).log != log) {
        break;
      }
    }
  }
  return planted;
}

void raise_anchors(const Job& job, Log& log, const LogState& known, Epoch own,
                   std::span<Visit* const> visits) {
  // A standby that has dropped out is told only by the write that it lacks. So after a change the
  // anchors must get a count that they have never had, and the log must remember it at once.
  if (std::any_of(visits.begin(), visits.end(), [&](const Visit* visit) {
        return known.primaries.contains(visit->database()) &&
               is_news(known, visit->database(), visit->sighting.primary);
      })) {
    log.write([](Records& records) { records.touch(); });
  }
  in_parallel(visits.size(), [&](std::size_t index) {
    Visit& visit = *visits[index];
    visit.attempt([&] { raise_anchor(job, log, known, own, visit); });
  });
}

Sighting verify_anchor(const Job& job, const Log& log, const LogState& known, ResourcePool& pool,
                       Connection& connection) {
  Sighting seen{pool.name(),
                Sighting::Contact::reached,
                pool.participant().anchor(connection, job.config().name)->read(),
                {},
                primary_of(pool, connection),
                pool.named_id()};
  const DatabaseId expected = pool.database().value();
  if (seen.database() != expected) {
    throw explain(job, {Mismatch::Kind::swapped_database,
                        fmt::format("resource '{}' to lead to database {}, as it did before",
                                    pool.name(), base36(raw(expected))),
                        "another"});
  }
  if (known.header.outdated) {
    throw outdated_log(*known.header.outdated);
  }
  const LogState after = log.outline();
  auto mismatches = judge_one(known, after, seen);
  judge_failovers(known, after, {&seen, 1}, job.log().resource(), mismatches);
  if (!mismatches.empty()) {
    throw explain(job, mismatches);
  }
  return seen;
}

}  // namespace xatm::detail
