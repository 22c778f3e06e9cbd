#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "lessons/request.hpp"

namespace xatm::bench {

struct Course {
  std::vector<Assignment> assignments{};
  std::optional<Databases> own_databases{};
  std::vector<report::Fact> setup{};  ///< What is known before the servers are asked.
  std::filesystem::path out{};
};

/// Runs the lessons, and writes the report again after each. The first failure ends it, and is
/// printed and recorded in the report.
/// @throws Refusal  if the report cannot be written at the start.
report::Ending hold(const Course& course);

/// The hardware, the system and the build.
std::vector<report::Fact> machine_facts();

}  // namespace xatm::bench
