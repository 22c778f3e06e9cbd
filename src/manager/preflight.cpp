#include "manager/preflight.hpp"

#include "base/process.hpp"
#include "log/file_system.hpp"
#include "log/hosted/commit_point.hpp"
#include "resource/anchor.hpp"

namespace xatm::detail {

void preflight(const Job& job, Inspection& inspection) {
  in_parallel(inspection.visits.size(), [&](std::size_t index) {
    Visit& visit = inspection.visits[index];
    visit.attempt([&] {
      AnchorTable{visit.driver(), *visit.connection, job.config().name}.rehearse();
      static_cast<void>(visit.driver().lock_space(*visit.connection));
    });
  });
  const LogSettings& log = job.log_settings();
  if (!log.commit_point) {
    require_writable(log.directory);
  } else if (inspection.is_first_run()) {  // later, opening an epoch rehearses
    require_reached(inspection);
    log.commit_point->rehearse();
  }
}

void require_fit_for_work(const Visit& visit) {
  if (const auto& objection = visit.connection->objection()) {
    throw Error{*objection};
  }
  try {
    if (!visit.site->config().session_sql.empty()) {
      visit.driver().open_for_work(*visit.site->connect(), {}, {});  // under nobody's tag
    }
  } catch (const Error& error) {
    if (!is_outage(error)) {
      throw;
    }
  }
}

void require_fit_for_work(const Inspection& inspection) {
  for (const Visit& visit : inspection.visits) {
    if (!visit.error) {
      require_fit_for_work(visit);
    }
  }
}

}  // namespace xatm::detail
