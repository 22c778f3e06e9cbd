#include "manager/lost_commit.hpp"

#include "base/retry.hpp"
#include "manager/anchoring.hpp"
#include "manager/fence.hpp"
#include "resource/anchor.hpp"

namespace xatm::detail {
namespace {

/// As Driver::outcome_of(), by the branch's witness.
std::optional<Reply> witnessed_outcome(const Coordinator& coordinator, const BranchState& branch,
                                       Connection& connection) {
  if (branch.witness.empty()) {
    return Reply::unknown;
  }
  // Keep this order. A session that ended after the read could have committed in between.
  FenceTargets own;
  own.self = coordinator.owner();
  const bool may_yet_commit =
      end_sessions(branch.site, connection, branch.xid.database, own, Millis::zero())
          .contains(branch.xid.session);
  if (!connection.ask(branch.witness).empty()) {
    return Reply::done;
  }
  return may_yet_commit ? std::nullopt : std::optional{Reply::unknown};
}

}  // namespace

Answer inquire_after_commit(Coordinator& coordinator, BranchState& branch, const Answer& lost) {
  const auto trace = branch.connection->commit_trace();
  if (!trace && branch.witness.empty()) {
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
      auto told = trace ? site.driver().outcome_of(*connection, *trace) : Reply::unknown;
      if (told == Reply::unknown) {
        told = witnessed_outcome(coordinator, branch, *connection);
      }
      // Ending the session has also ended its wait for a synchronous standby. And InnoDB shows a
      // commit a moment before it has flushed it.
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
