#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "base/time.hpp"

namespace xatm::cli {

/// `duration` is a Millis, or an optional one.
template <class Duration>
void add_duration(CLI::App& command, const std::string& flag, Duration& duration,
                  const std::string& summary) {
  command
      .add_option_function<std::string>(
          flag,
          [&duration, flag](const std::string& text) {
            const auto parsed = detail::parse_duration(text);
            if (!parsed) {
              throw CLI::ValidationError{flag,
                                         "write a number and a unit: 250ms, 5s, 2m, 1h or 90d"};
            }
            duration = *parsed;
          },
          summary)
      ->option_text("TIME");
}

/// An empty text is usually an unset shell variable, and must not turn a protection off.
template <class Text>
CLI::Option* add_text(CLI::App& command, const std::string& flag, Text& target,
                      const std::string& summary) {
  return command.add_option_function<std::string>(
      flag,
      [&target, flag](const std::string& text) {
        if (text.empty()) {
          throw CLI::ValidationError{flag, "it is empty"};
        }
        target = text;
      },
      summary);
}

template <class Choice>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Choice& chosen, Choice choice,
                        const std::string& summary) {
  return command.add_flag_callback(
      flag, [&chosen, choice] { chosen = choice; }, summary);
}

}  // namespace xatm::cli
