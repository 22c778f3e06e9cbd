#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "commands.hpp"

// What an operator does from the command line and from the console alike. Each shows its
// consequences through the Operator before it changes anything.

namespace xatm::cli {

struct Actor {
  const Context& context;
  detail::Operator person;
  /// Hears what has been done, a line at a time.
  EventSink hear;

  void tell_done(std::string line) const {
    hear({Event::Kind::recovered, {}, {}, std::move(line)});
  }
};

[[nodiscard]] std::string who_am_i();
/// At the terminal.
[[nodiscard]] Actor actor_with(const Context& context, const Consent& consent);

/// It is audited only if a reason is given.
ExitStatus recover(const Actor& actor);
ExitStatus resolve(const Actor& actor, const std::string& id, detail::Decision choice);
ExitStatus acknowledge(const Actor& actor, const std::string& id);
ExitStatus rule(const Actor& actor, const std::set<std::string>& ids,
                detail::Parked::Ruling ruling);
ExitStatus end(const Actor& actor, const std::string& id);

}  // namespace xatm::cli
