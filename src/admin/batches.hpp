#pragma once

#include <optional>
#include <string>
#include <vector>

#include "log/claims.hpp"
#include "recovery/scan.hpp"

namespace xatm::detail {

struct BatchStatus {
  struct Failure {
    enum class Fate : bool { tried_again, closed };
    std::uint64_t item = 0;  ///< From 1.
    std::string cause;
    Fate fate = Fate::tried_again;
  };
  static constexpr std::size_t most_failures = 20;

  std::string name;
  BatchRecord run;
  std::size_t copies = 0;
  std::optional<double> items_per_second{};
  std::size_t set_aside = 0;
  std::vector<Failure> failures{};

  [[nodiscard]] std::optional<double> seconds_left() const {
    return items_per_second
               ? std::optional{static_cast<double>(run.total - run.done) / *items_per_second}
               : std::nullopt;
  }
};

[[nodiscard]] std::vector<BatchStatus> unfinished_batches(const Scan& scan);

}  // namespace xatm::detail
