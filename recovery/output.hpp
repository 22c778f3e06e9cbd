#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <xatm/error.hpp>
#include <xatm/event.hpp>

// All text goes out through here, and is made safe for a terminal on the way.

namespace xatm::cli {

/// One line on standard output, never folded: an id, a command or data.
void say(std::string_view line);
/// The same for several.
void say_lines(std::string_view lines);
/// If standard output is one.
void clear_terminal();
[[nodiscard]] bool output_is_open();
/// Prose after `lead`. On a terminal it is folded to fit, under its own start.
void tell(std::string_view lead, std::string_view prose);
/// Prose on standard error.
void warn(std::string_view prose);
/// Cause and remedy on standard error.
void complain(const Error& error);
/// What was done on standard output, and what went wrong on standard error.
void print_event(const Event& event);

/// Rewrites one line on standard error, if that is a terminal and the work takes a while.
void show_progress(std::size_t done, std::size_t total);

/// Rewrites one line on standard error, if that is a terminal.
void show_on_terminal(std::string_view line);

/// "1 branch", "2 branches"
[[nodiscard]] std::string counted(std::size_t count, std::string_view one, std::string_view many);

/// "45s", "3m 20s", "2h 5m"
[[nodiscard]] std::string span_text(std::int64_t seconds);

/// `text`, quoted if a shell would not take it as one plain word.
[[nodiscard]] std::string shell_word(const std::string& text);

}  // namespace xatm::cli
