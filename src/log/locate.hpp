#pragma once

#include <xatm/config.hpp>

#include "log/location.hpp"
#include "resource/idle_connections.hpp"

namespace xatm::detail {

/// The place for a local log, by its directory.
using LocateDirectory = std::function<std::unique_ptr<LogLocation>(const LogSettings&)>;

/// The place that the setting `log` names.
/// @throws Error  Errc::config if it names none.
[[nodiscard]] std::unique_ptr<LogLocation> locate_log(
    const Config& config, const LocateDirectory& locate_directory, const MakeParticipant& make,
    const std::shared_ptr<IdleConnections::Group>& group);

/// Only checks the setting.
void validate_log(const Config& config);

}  // namespace xatm::detail
