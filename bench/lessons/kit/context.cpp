#include "lessons/kit/context.hpp"

namespace xatm::bench {

Context::Context(const Servers& servers, Settings settings, TrialLog& trials)
    : servers_{servers}, settings_{std::move(settings)}, trials_{trials} {}

double Context::number(const std::string& parameter) const { return settings_.at(parameter); }

std::size_t Context::count(const std::string& parameter) const {
  return static_cast<std::size_t>(number(parameter));
}

Milliseconds Context::milliseconds(const std::string& parameter) const {
  return Milliseconds{number(parameter)};
}

Standings Context::run_rounds(const std::string& name, std::size_t rounds,
                              const std::vector<Entrant>& entrants) {
  Schedule schedule;
  const Standings& standings = schedule.add_rounds(name, rounds, entrants);
  trials_.run(schedule);
  return standings;
}

}  // namespace xatm::bench
