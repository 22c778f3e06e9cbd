#pragma once

#include <vector>

#include "lessons/contention/experiment.hpp"
#include "report/model.hpp"

namespace xatm::bench::contention {

std::vector<report::Exhibit> exhibits(const Results& results);

}  // namespace xatm::bench::contention
