#include "manager/lost_commit.hpp"

#include "base/retry.hpp"
#include "manager/anchoring.hpp"
#include "resource/anchor.hpp"

namespace xatm::detail {

Answer inquire_after_commit(Coordinator& coordinator, BranchState& branch, const Answer& lost) {
  const auto trace = branch.connection->commit_trace();
  if (!trace) {
    return lost;
  }
  Site& site = branch.site;
  branch.connection->sever();
  site.note_discarded(branch.connection->session());
  std::optional<Reply> outcome;
  static_cast<void>(keep_trying(coordinator.config().finish_timeout, [&] {
    coordinator.end_cut_sessions();  // or the COMMIT might still be on its way
    try {
      const Site::Control connection = site.control();
      const Log& log = coordinator.log();
      verify_anchor(coordinator.job(), log, log.outline(), site, *connection);
      const auto told = site.driver().outcome_of(*connection, *trace);
      // Ending the session has also ended its wait for a synchronous standby.
      if (told == Reply::done) {
        AnchorTable{site.driver(), *connection, coordinator.config().name}.flush();
      }
      outcome = told;
    } catch (const Error&) {
      // It may be back in time.
    }
    return outcome.has_value();
  }));
  return outcome == Reply::done ? Answer{} : Answer{outcome.value_or(Reply::unknown), lost.error};
}

}  // namespace xatm::detail
