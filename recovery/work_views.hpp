#pragma once

#include <optional>
#include <string>
#include <vector>
#include <xatm/xatm.hpp>

// What `exec` and `batch` print.

namespace xatm::cli {

struct StepReport {
  std::string resource;
  std::uint64_t rows = 0;
  std::vector<Result> results{};
  std::string file{};  ///< If it wrote one.
};

struct ExecReport {
  Receipt receipt{};
  std::vector<StepReport> steps{};
  const Error* error = nullptr;
};

struct Failure {
  FailedItem item;
  std::optional<std::uint64_t> line{};  ///< In a CSV file.
};

struct BatchReport {
  enum class State : std::uint8_t { done, dry_run, set_aside, unfinished };
  std::string run;
  State state = State::unfinished;
  Summary summary{};
  std::vector<Failure> set_aside{};
  std::optional<Failure> stopped_at{};
  const Error* error = nullptr;
};

/// Bytes are \x and hexadecimal. It may not be NULL.
[[nodiscard]] std::string text_of(const Value& value);
/// "line 7", or "row (7, Smith)"
[[nodiscard]] std::string place_of(const Failure& failure);

void print_text(const ExecReport& report);
void print_text(const BatchReport& report);
void print_json(const ExecReport& report);
void print_json(const BatchReport& report);

}  // namespace xatm::cli
