#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "contestants/contestant.hpp"
#include "harness/keys.hpp"
#include "lessons/kit/context.hpp"
#include "lessons/kit/errand.hpp"

namespace xatm::bench::long_job {

enum class Bystander : std::uint8_t { on_its_rows, on_other_rows };

/// A job of transfers, each between accounts that it has not touched before.
struct Shape {
  std::size_t steps = 1;
  Milliseconds think{};   ///< Before each step.
  std::size_t chunk = 1;  ///< Steps in one global transaction.
  Bystander bystander = Bystander::on_its_rows;

  /// Equal shapes have equal names.
  [[nodiscard]] std::string name() const;
};

/// Whether the pattern can make several transfers all or nothing. The others ignore `chunk`.
[[nodiscard]] bool spans_steps(Pattern pattern);

/// Runs one pattern's jobs, beside a bystander that makes single transfers by the same pattern.
class Workplace {
 public:
  /// The most bystander's transfers that are under way at once.
  static constexpr std::size_t bystanders = 6;

  /// `servers` must outlive it. `shapes` are all that it may be given.
  Workplace(const Servers& servers, Pattern pattern, const std::vector<Shape>& shapes);

  /// The bystander's Tally, with `job_ms` until the job has taken effect and its `job_restarts`.
  /// The invariant is checked.
  Figures take_turn(const Shape& shape, double bystanders_per_second);

 private:
  /// Returns the restarts.
  std::size_t run_job(const Shape& shape);
  void run_stepwise(const std::vector<Transfer>& transfers, Milliseconds think);

  Keys rows_;  // those of the longest job, so that the bystander is the same beside every job
  Team team_;
  std::optional<ErrandRunner> runner_;
};

}  // namespace xatm::bench::long_job
