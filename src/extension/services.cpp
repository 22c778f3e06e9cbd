#include "extension/services.hpp"

#include "api/access.hpp"

namespace xatm::detail {

Services::Services(const Manager& manager) : coordinator_{&Access::coordinator(manager)} {}

const Config& Services::config() const { return coordinator_->config(); }
const Owner& Services::owner() const { return coordinator_->owner(); }
RecordStore& Services::records() const { return coordinator_->records(); }
Membership& Services::membership() const { return coordinator_->membership(); }
void Services::report(const Event& event) const noexcept { coordinator_->events().report(event); }
void Services::require_trusted_log() const { coordinator_->recovery().require_trusted_log(); }

void Services::require_no_failover() const { coordinator_->recovery().require_no_failover(); }

}  // namespace xatm::detail
