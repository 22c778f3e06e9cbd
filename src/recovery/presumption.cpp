#include "recovery/presumption.hpp"

namespace xatm::detail {

SqlLog::Inquiry Inquirer::ask(const TxId& id) {
  auto inquiry = lingering_.contains(id.owner) ? SqlLog::Inquiry{} : log_.fate_of(id);
  if (inquiry.fate == Fate::undecided) {
    lingering_.insert(id.owner);
  }
  return inquiry;
}

Confirmed confirm_presumptions(Log& log, const LogState& state, std::vector<Step> steps) {
  if (log.hosted() == nullptr) {
    return {std::move(steps), {}};
  }
  Confirmed confirmed;
  Inquirer inquirer{*log.hosted()};
  for (Step& step : steps) {
    const TxId& id = step.xid.transaction;
    if (!state.decisions.contains(id)) {
      const auto inquiry = inquirer.ask(id);
      const auto decision = decision_by(inquiry.fate, inquiry.record.decision);
      if (!decision) {
        confirmed.withheld.push_back(step);
        continue;
      }
      step.decision = *decision;
    }
    confirmed.steps.push_back(step);
  }
  return confirmed;
}

Error may_yet_commit() {
  return {Errc::lock_timeout,
          "its owner still has a transaction open on the log's resource, and may yet commit",
          "run `xatm recover`, which ends that session if its account may"};
}

}  // namespace xatm::detail
