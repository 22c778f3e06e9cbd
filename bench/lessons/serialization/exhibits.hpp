#pragma once

#include <vector>

#include "lessons/serialization/experiment.hpp"
#include "report/model.hpp"

namespace xatm::bench::serialization {

std::vector<report::Exhibit> exhibits(const Results& results);

}  // namespace xatm::bench::serialization
