#include "transaction/async_phase_two.hpp"

#include <algorithm>

#include "transaction/coordinator.hpp"
#include "transaction/once.hpp"

namespace xatm::detail {

void AsyncPhaseTwo::finish() {
  for (auto& [resource, lane] : lanes_) {
    lane.reader.reset();
    read(lane);
  }
}

void AsyncPhaseTwo::await(Remains remains) {
  coordinator_.transactions().go_on_alone(remains.id.sequence);
  const auto release_last = [this](Remains* last) noexcept {
    const std::unique_ptr<Remains> owned{last};
    try {
      if (std::any_of(owned->branches.begin(), owned->branches.end(), [](const auto& branch) {
            return branch.state == Remains::Branch::State::unfinished;
          })) {
        failed_ = true;
        coordinator_.meter().count(&Metrics::left_pending);
      }
      release(coordinator_, std::move(*owned));
    } catch (const std::exception&) {
      // Out of memory. The decision stays, for recovery once this Manager has gone.
    }
  };
  const std::shared_ptr<Remains> shared{new Remains{std::move(remains)}, release_last};
  const std::lock_guard lock{mutex_};
  for (Remains::Branch& branch : shared->branches) {
    if (branch.state != Remains::Branch::State::unfinished) {
      continue;
    }
    try {
      Lane& lane = lanes_[branch.pool->name()];
      if (!lane.reader) {
        lane.reader.emplace(Periodic::until_woken, [this, &lane] {
          read(lane);
          return Periodic::until_woken;
        });
      }
      lane.owed.push_back({shared, &branch});
      lane.reader->wake();
    } catch (const std::exception&) {
      // Out of threads. It has committed all the same, and recovery finishes this branch.
    }
  }
}

void AsyncPhaseTwo::read(Lane& lane) noexcept {
  try {
    std::deque<Owed> owed;
    {
      const std::lock_guard lock{mutex_};
      owed.swap(lane.owed);
    }
    // After one failure the rest go unread: each could take a whole reply_timeout.
    for (; !owed.empty() && owed.front().branch->connection->receive().reply == Reply::done;
         owed.pop_front()) {
      owed.front().branch->state = Remains::Branch::State::ended;
    }
  } catch (const std::exception&) {
    // What is unread counts as unfinished, and recovery commits it.
  }
}

bool await_pending(Coordinator& coordinator, Millis patience) {
  const bool ended = coordinator.transactions().await_all(patience);
  if (coordinator.meter().read().left_pending > 0) {
    for (const auto& [id, incident] : coordinator.recovery().log().state().incidents) {
      if (id.owner == coordinator.owner() && incident.kind == Incident::Kind::contradicted) {
        throw Mixed{mixed_error(incident.detail), to_string(id)};
      }
    }
  }
  return ended;
}

}  // namespace xatm::detail
