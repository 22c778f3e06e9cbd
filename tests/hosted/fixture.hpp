#pragma once

#include <fmt/format.h>

#include "servers/fixture.hpp"
#include "support/job.hpp"

namespace xatm::test {

/// The log is in db(), and the other database takes part by two phases.
class Hosted : public ServerTest {
 protected:
  Hosted() { host_log_on(server()); }

  [[nodiscard]] static const Messages& other_messages() { return messages_to(other_server()); }
  Database& other() { return database(other_server()); }

  /// How many of the log's records have keys that begin with `letter`.
  std::int64_t records(char letter) {
    return db().sql().number(
        fmt::format("SELECT COUNT(*) FROM xatm_log WHERE record_key LIKE '{}%'", letter));
  }

  void back_up_log() { db().sql().run("CREATE TABLE backup AS SELECT * FROM xatm_log"); }
  void restore_log() {
    db().sql().run(
        "BEGIN; DELETE FROM xatm_log; INSERT INTO xatm_log SELECT * FROM backup; COMMIT");
  }
};

}  // namespace xatm::test
