#pragma once

#include <string>

#include "flex/records/parked.hpp"

namespace xatm::detail {

class Services;

/// Records the work durably as of now, with no ruling, and then raises the alert.
/// @throws Error  if the log did not take it: the caller must then keep the work.
void park(const Services& services, const std::string& id, Parked work);

/// The alert alone, for work that was parked inside a larger write.
void announce_parked(const Services& services, const std::string& id, const Parked& work);

}  // namespace xatm::detail
