#include "operator/mix_ups.hpp"

#include <fmt/format.h>

#include <fstream>
#include <memory>

#include "job/job.hpp"
#include "log/log.hpp"
#include "operator/fixture.hpp"

namespace xatm::test {
namespace {

namespace fs = std::filesystem;
using Remedy = std::function<void()>;

Remedy move_log_away(Rig& rig) {
  const fs::path home = rig.config().log;
  const fs::path away = rig.directory() / "away";
  fs::rename(home, away);
  return [home, away] {
    fs::remove_all(home);
    fs::rename(away, home);
  };
}

Remedy rewrite_log(Rig& rig, std::string_view bytes) {
  Remedy remedy = [file = log_file(rig), right = read_bytes(log_file(rig))] {
    overwrite(file, right);
  };
  overwrite(log_file(rig), bytes);
  return remedy;
}

Remedy keep_config(Rig& rig) {
  return [&rig, right = rig.config()] { rig.config() = right; };
}

Remedy empty_log(Rig& rig) { return rewrite_log(rig, ""); }

Remedy cut_log(Rig& rig) { return rewrite_log(rig, read_bytes(log_file(rig)).substr(0, 10'000)); }

Remedy damage_log(Rig& rig) {
  std::string bytes = read_bytes(log_file(rig));
  for (std::size_t at = 0; (at = bytes.find(rig.config().name, at)) != std::string::npos;) {
    bytes[at] = '?';
  }
  return rewrite_log(rig, bytes);
}

Remedy restore_log(Rig& rig) {
  return rewrite_log(rig, read_bytes(rig.directory() / "backup.mdb"));
}

Remedy copy_log(Rig& rig) {
  Remedy remedy = keep_config(rig);
  fs::copy(rig.config().log, rig.directory() / "copy");
  rig.config().log = rig.directory() / "copy";
  return remedy;
}

Remedy use_new_log_of(Rig& rig, const std::string& job) {
  Remedy remedy = keep_config(rig);
  rig.config().log = rig.directory() / "other";
  detail::Job{rig.config()}.log().create(job);
  return remedy;
}

Remedy use_foreign_log(Rig& rig) { return use_new_log_of(rig, "payroll"); }
Remedy use_second_log(Rig& rig) { return use_new_log_of(rig, rig.config().name); }

template <Server server>
Remedy swap_database(Rig& rig) {
  Remedy remedy = keep_config(rig);
  rig.config().resources[resource_on(server)].url = rig.add_resource("spare", server).url();
  rig.config().resources.erase("spare");
  return remedy;
}

/// As a staging system's would be: it has run a job of the same name, with a log of its own.
Remedy swap_in_used_database(Rig& rig) {
  Remedy remedy = swap_database<Server::postgres>(rig);
  Config staging = rig.config();
  staging.log = rig.directory() / "staging";
  staging.resources.erase("orders");
  const Manager first_run{staging};
  return remedy;
}

template <Server server>
Remedy restore_database(Rig& rig) {
  const auto restore = [&rig](const std::string& table) {
    rig.database(server).sql().run(
        "DELETE FROM xatm_anchor; INSERT INTO xatm_anchor SELECT * FROM " + table);
  };
  rig.database(server).sql().run("CREATE TABLE latest AS SELECT * FROM xatm_anchor");
  restore("earlier");
  return [restore] { restore("latest"); };
}

Remedy remove_database(Rig& rig) {
  Remedy remedy = keep_config(rig);
  rig.config().resources.erase("ledger");
  return remedy;
}

Remedy make_standby(Rig& rig) {
  auto control = std::make_shared<ServerControl>(Server::postgres);
  const fs::path signal = rig.ledger().sql().text("SHOW data_directory") + "/standby.signal";
  control->stop();
  std::ofstream{signal}.close();
  control->start();
  return [control, signal] {  // promoting it would be a failover
    control->stop();
    fs::remove(signal);
    control->start();
  };
}

Remedy make_read_only(Rig& rig) {
  rig.orders().sql().run("SET GLOBAL read_only = ON");
  return [&rig] { rig.orders().sql().run("SET GLOBAL read_only = OFF"); };
}

/// A writable replica that has lost touch with its source, as after the source's crash. Only the
/// applier is started, so the source is never dialled.
Remedy make_replica(Rig& rig) {
  Database& orders = rig.orders();
  orders.sql().run(
      fmt::format("CHANGE {0} TO {1}_HOST = '127.0.0.1', {1}_PORT = {2}; START REPLICA SQL_THREAD",
                  orders.is_oracle_mysql() ? "REPLICATION SOURCE" : "MASTER",
                  orders.is_oracle_mysql() ? "SOURCE" : "MASTER", orders.proxy().port()));
  if (orders.is_oracle_mysql()) {
    orders.sql().run("GRANT REPLICATION CLIENT ON *.* TO " + orders.name());
  }
  return [&orders] { orders.sql().run("STOP REPLICA; RESET REPLICA ALL"); };
}

}  // namespace

void take_backups(Rig& rig) {
  rig.first_run();
  fs::copy_file(log_file(rig), rig.directory() / "backup.mdb");
  for (Database* database : {&rig.orders(), &rig.ledger()}) {
    database->sql().run("CREATE TABLE earlier AS SELECT * FROM xatm_anchor");
  }
}

std::vector<MixUp> mix_ups() {
  using enum MixUp::Adoption;
  constexpr Errc log = Errc::wrong_log;
  constexpr Errc database = Errc::wrong_database;
  constexpr Stage on_mysql = Stage::ledger_committed;
  return {
      {"MissingLog", move_log_away, log, "missing log"},
      {"EmptiedLog", empty_log, log, "its file is empty"},
      {"LogCutShort", cut_log, log, "cut short"},
      {"DamagedLog", damage_log, log, "fails its checksum"},
      {"OlderLog", restore_log, log, "older log"},
      {"CopiedLog", copy_log, log, "copied log"},
      {"AnotherJobsLog", use_foreign_log, log, "that of job 'payroll'", refused},
      {"SecondLog", use_second_log, log, "different log"},
      {"SwappedPostgres", swap_database<Server::postgres>, database, "swapped database"},
      {"SwappedMysql", swap_database<Server::mysql>, database, "swapped database", replaces,
       on_mysql},
      {"SwappedForAUsedOne", swap_in_used_database, database, "swapped database"},
      {"RestoredPostgres", restore_database<Server::postgres>, database, "restored database",
       accepts},
      {"RestoredMysql", restore_database<Server::mysql>, database, "restored database", accepts},
      {"RemovedDatabase", remove_database, database, "removed database"},
      {"PostgresStandby", make_standby, database, "it is a standby", refused},
      {"ReadOnlyMysql", make_read_only, database, "read_only is on", refused, on_mysql},
      {"MysqlReplica", make_replica, database, "replication into it", refused, on_mysql},
  };
}

}  // namespace xatm::test
