#pragma once

#include <vector>

#include "lessons/long_job/experiment.hpp"
#include "report/model.hpp"

namespace xatm::bench::long_job {

std::vector<report::Exhibit> exhibits(const Results& results);

}  // namespace xatm::bench::long_job
