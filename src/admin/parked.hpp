#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "flex/records/parked.hpp"

namespace xatm::detail {

class Job;
struct Scan;
struct Operator;

struct ParkedItem {
  std::string id;
  Parked work;  ///< Without its payload.
};

/// What the log holds of xatm::flex, which only the job itself can finish.
struct FlexStatus {
  std::size_t waiting = 0;         ///< For a person.
  std::size_t ruled = 0;           ///< For the job, to act on a person's ruling.
  std::vector<ParkedItem> listed;  ///< The waiting ones first.
  std::size_t open_runs = 0;       ///< Sagas, TCCs and undo runs that are not parked.
  std::size_t idle_runs = 0;       ///< The same, but 0 while any process of the job is alive.
};

[[nodiscard]] FlexStatus flex_status(const Scan& scan, std::size_t most_listed);

/// "none", "retry" or "dismiss"
[[nodiscard]] std::string_view to_string(Parked::Ruling ruling);

/// Records one ruling for all of `ids` or for none, and leaves it to the job to act. A ruling may
/// be repeated, but not changed.
void rule_on_parked(Job& job, const std::set<std::string>& ids, Parked::Ruling ruling,
                    const Operator& person);

}  // namespace xatm::detail
