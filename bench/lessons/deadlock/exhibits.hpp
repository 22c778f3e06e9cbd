#pragma once

#include <vector>

#include "lessons/deadlock/experiment.hpp"
#include "report/model.hpp"

namespace xatm::bench::deadlock {

std::vector<report::Exhibit> exhibits(const Results& results);

}  // namespace xatm::bench::deadlock
