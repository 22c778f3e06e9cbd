#pragma once

#include "recovery/scan.hpp"

namespace xatm::detail {

/// Tries what a job's start will need, and changes nothing. A resource that lacks a grant fails
/// its visit, so that the others can still be recovered before the job is refused.
/// @throws Error  if the log could not be written.
void preflight(const Job& job, Scan& scan);

/// Throws what would keep a resource that was reached from taking new work, such as its time zone.
void require_fit_for_work(const Scan& scan);
void require_fit_for_work(const Visit& visit);

}  // namespace xatm::detail
