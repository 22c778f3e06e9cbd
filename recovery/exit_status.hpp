#pragma once

#include <xatm/error.hpp>

namespace xatm::cli {

/// In rising order of urgency, so that the greatest of several is the one to report.
enum class ExitStatus : int {
  done = 0,
  rolled_back = 1,  ///< Or not begun.
  usage = 2,
  unfinished = 3,
  needs_person = 4,
};

/// For an error that stopped a command; `otherwise` is for those that time may cure.
[[nodiscard]] inline ExitStatus status_of(const Error& error, ExitStatus otherwise) {
  switch (error.code()) {
    case Errc::escaped:
    case Errc::reply_lost:
    case Errc::wrong_log:
    case Errc::wrong_database:
    case Errc::newer_format: return ExitStatus::needs_person;
    default: break;
  }
  if (dynamic_cast<const InDoubt*>(&error) != nullptr) {
    return ExitStatus::unfinished;
  }
  if (dynamic_cast<const RolledBack*>(&error) != nullptr) {
    return ExitStatus::rolled_back;
  }
  switch (error.code()) {
    case Errc::config:
    case Errc::usage:
    case Errc::limit:
    case Errc::different_input:
    case Errc::unsuitable_table:
    case Errc::access_denied:
    case Errc::unsuitable_server: return ExitStatus::usage;
    default: return otherwise;
  }
}

}  // namespace xatm::cli
