#include "recovery/preflight.hpp"

#include "base/threads.hpp"

namespace xatm::detail {

void preflight(const Job& job, Scan& scan) {
  in_parallel(scan.visits.size(), [&](std::size_t index) {
    Visit& visit = scan.visits[index];
    visit.attempt([&] {
      visit.anchor(job)->rehearse();
      static_cast<void>(visit.participant().lock_space(*visit.connection));
    });
  });
  job.log().preflight(LogLocation::Step::write);
  if (scan.is_first_run()) {
    require_fit_for_work(scan);
    require_reached(scan);
    job.log().preflight(LogLocation::Step::create);
  }
}

void require_fit_for_work(const Visit& visit) {
  if (const auto& objection = visit.connection->objection()) {
    throw Error{*objection};
  }
  try {
    if (!visit.pool->config().session_sql.empty()) {
      visit.participant().open_for_work(*visit.pool->connect(), {}, {});  // under nobody's tag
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
