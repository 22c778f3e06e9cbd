#include "admin/check.hpp"

#include <fmt/format.h>

#include <array>

#include "commands.hpp"
#include "output.hpp"

namespace xatm::cli {

ExitStatus check(const Context& context) {
  using detail::raw;
  using Level = detail::Finding::Level;
  constexpr std::array<std::string_view, 3> leads{"  ok       ", "  warning  ", "  PROBLEM  "};
  detail::Job job{context.config};
  std::array<std::size_t, 3> counts{};
  ExitStatus status = ExitStatus::done;
  std::string subject;
  for (const detail::Checked& checked : detail::check(job)) {
    if (std::exchange(subject, checked.subject) != checked.subject) {
      say(subject);
    }
    const detail::Finding& finding = checked.finding;
    tell(leads.at(raw(finding.level)), finding.text);
    if (!finding.remedy.empty()) {
      tell("    to do  ", finding.remedy);
    }
    ++counts.at(raw(finding.level));
    if (checked.error) {
      status = std::max(status, status_of(*checked.error, ExitStatus::unfinished));
    }
  }
  say(fmt::format("{}, {}", counted(counts[raw(Level::problem)], "problem", "problems"),
                  counted(counts[raw(Level::warning)], "warning", "warnings")));
  return status;
}

}  // namespace xatm::cli
