#include "recovery/preflight.hpp"

#include "base/process.hpp"
#include "log/lmdb/file_system.hpp"
#include "log/sql/connections.hpp"
#include "resource/sql/anchor_table.hpp"

namespace xatm::detail {

void preflight(const Job& job, Scan& scan) {
  in_parallel(scan.visits.size(), [&](std::size_t index) {
    Visit& visit = scan.visits[index];
    visit.attempt([&] {
      AnchorTable{visit.driver(), *visit.connection, job.config().name}.rehearse();
      static_cast<void>(visit.driver().lock_space(*visit.connection));
    });
  });
  const LogSettings& log = job.log_settings();
  if (!log.commit_point) {
    require_writable(log.directory);
  } else if (scan.is_first_run()) {  // later, opening an epoch rehearses
    require_reached(scan);
    log.commit_point->rehearse();
  }
}

void require_fit_for_work(const Visit& visit) {
  if (const auto& objection = visit.connection->objection()) {
    throw Error{*objection};
  }
  try {
    if (!visit.pool->config().session_sql.empty()) {
      visit.driver().open_for_work(*visit.pool->connect(), {}, {});  // under nobody's tag
    }
  } catch (const Error& error) {
    if (!is_outage(error)) {
      throw;
    }
  }
}

void require_fit_for_work(const Scan& scan) {
  for (const Visit& visit : scan.visits) {
    if (!visit.error) {
      require_fit_for_work(visit);
    }
  }
}

}  // namespace xatm::detail
