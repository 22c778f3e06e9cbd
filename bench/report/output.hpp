#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <string_view>

#include "report/model.hpp"

namespace xatm::report {

/// Writes results.json and report.html, creating `directory` if need be. Each is replaced in one
/// step, so a run that is killed leaves the files of the call before.
/// @throws std::system_error  if either cannot be written.
void write_files(const Report& report, const std::filesystem::path& directory);

/// A lesson's verdicts as a short table for the terminal.
void print_summary(const Chapter& chapter, std::ostream& out);

/// Rises when a field of results.json is removed or changes its meaning.
constexpr int format_version = 1;

/// The model under its own names. A figure that is not finite becomes null.
std::string to_json(const Report& report);

/// The files of page/ and Chart.js as one document. The results' JSON replaces `results_slot`.
std::string_view blank_page();

constexpr std::string_view results_slot = "{{results}}";

}  // namespace xatm::report
