#pragma once

#include <boost/json/fwd.hpp>
#include <string>
#include <string_view>

#include "admin/status.hpp"
#include "commands.hpp"

namespace xatm::cli {

void print_text(const detail::Status& status, const Context& context);
[[nodiscard]] boost::json::object json_of(const detail::Status& status, const Context& context);
[[nodiscard]] boost::json::array json_of(const std::vector<detail::AuditEntry>& trail);
[[nodiscard]] std::string prometheus_text(const detail::Status& status);

/// With all that this build can see.
[[nodiscard]] detail::Status read_status(detail::Job& job, detail::StatusRequest request = {});

// What the views share.

[[nodiscard]] ExitStatus exit_status_of(const detail::Status& status);
[[nodiscard]] std::string_view state_name(ExitStatus status);
[[nodiscard]] std::string_view decision_name(const detail::Ruling& ruling);
/// Why the decision is what it is.
[[nodiscard]] std::string_view evidence_of(const detail::TransactionStatus& transaction);
[[nodiscard]] std::string next_command(const detail::TransactionStatus& transaction,
                                       const Context& context);
[[nodiscard]] std::string next_command(const detail::IncidentStatus& incident,
                                       const Context& context);
[[nodiscard]] std::string ruling_command(const detail::ParkedItem& item,
                                         detail::Parked::Ruling ruling, const Context& context);
[[nodiscard]] ExitStatus exit_status_of(const detail::FlexStatus& flex);
[[nodiscard]] std::string next_command(const detail::OpenStatus& open, const Context& context);
[[nodiscard]] std::string_view pattern_of(const detail::RunStatus& status);
[[nodiscard]] std::string_view phase_of(const detail::RunStatus& status);
/// One sentence on the whole of it.
[[nodiscard]] std::string summary_of(const detail::Status& status);
/// The most urgent thing that it waits for.
[[nodiscard]] std::string start_job_for(const std::string& resource);
[[nodiscard]] std::string flex_summary(const detail::FlexStatus& flex);
[[nodiscard]] std::int64_t seconds_since(Timestamp time);
/// "2026-12-25T20:41:35Z"
[[nodiscard]] std::string iso_time(Timestamp time);

}  // namespace xatm::cli
