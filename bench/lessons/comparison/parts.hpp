#pragma once

#include "lessons/kit/context.hpp"

namespace xatm::bench::comparison {

/// Each adds its exhibits and its verdicts.
void race_transfers(Context& context, report::Findings& findings);
void race_one_database(Context& context, report::Findings& findings);
void race_crowd(Context& context, report::Findings& findings);
void race_log_alone(Context& context, report::Findings& findings);

enum class Goal : bool { at_least, at_most };

/// Whether a ratio met its goal in every round, in none, or in some.
report::Verdict weigh_goal(std::string key, const std::string& what, const report::Spread& ratio,
                           double goal, Goal side = Goal::at_least);

}  // namespace xatm::bench::comparison
