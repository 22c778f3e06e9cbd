#pragma once

#include "lessons/kit/context.hpp"
#include "report/model.hpp"

namespace xatm::bench::anomalies {

/// An auditor's error beside each pattern, under a steady load.
report::Findings audit_patterns(Context& context);

/// Every script of the catalogue, with its fix off and on.
report::Findings play_matrix(Context& context);

}  // namespace xatm::bench::anomalies
