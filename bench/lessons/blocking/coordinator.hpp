#pragma once

#include <chrono>

#include "contestants/contestant.hpp"
#include "lessons/blocking/crash.hpp"
#include "lessons/blocking/victim.hpp"

namespace xatm::bench::blocking {

/// After this a silent producer of a half message is checked on. With the library's default, that
/// wait would be all that the lesson showed of the pattern.
inline constexpr std::chrono::milliseconds check_back_after{100};

/// Starts the job, which recovers whatever an earlier start has left.
std::unique_ptr<Contestant> start_job(Pattern pattern, Bank& bank, ContestantOptions options = {});

/// The same job in a process of its own. On its cue it begins `transfer`, and is killed.
Victim start_doomed_job(const Crash& crash, Bank& bank, const Transfer& transfer);

}  // namespace xatm::bench::blocking
