#pragma once

#include "log/locate.hpp"
#include "resource/participant.hpp"

namespace xatm::detail {

/// What a job's configuration leads to, beside its thread's Runtime. A simulator has its own.
struct Platform {
  MakeParticipant make_participant;
  LocateDirectory locate_directory;

  /// Real servers, and LMDB.
  [[nodiscard]] static Platform real();
};

}  // namespace xatm::detail
