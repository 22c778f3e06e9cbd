// Plays the part of src/transaction/coordinator.cpp.

#include "simulator/world.hpp"

namespace xatm::simulator {
namespace {

bool open_epoch(World& world, Process& process) {
  Owner owner;
  const LogResult result = world.write_log(process, [&](Contents& contents) {
    LogHeader& header = contents.state.header;
    header.last_epoch = successor(header.last_epoch);
    contents.state.epochs[header.last_epoch] = {};
    owner = {header.job, header.id, header.last_epoch};
    return true;
  });
  if (result == LogResult::durable) {
    process.owner = owner;
    process.holds_epoch_lock = true;
    world.story.tell("process {} takes epoch {}", process.pid, raw(owner.epoch));
  }
  return result == LogResult::durable;
}

void raise_to(Mark& mark, const Mark& least) {
  mark = {std::max(mark.epoch, least.epoch), std::max(mark.writes, least.writes)};
}

Steps raise_anchors(World& world, Process& process) {
  for (Server& server : world.servers) {
    const Mark mark{process.owner->epoch, world.known_writes(process)};
    co_await process.threads.step();
    if (world.reaches(server)) {
      raise_to(server.anchor.mark, mark);
      process.enrolled.insert(server.id());
      process.deferred.emplace_back([mark, id = server.id()](Contents& contents) {
        raise_to(contents.state.databases[id].anchored, mark);
      });
    }
  }
  co_return true;
}

Steps work(World& world, Process& process) {
  for (std::size_t left = 1 + world.story.pick(3); left > 0; --left) {
    co_await transact(world, process);
  }
  co_return true;
}

bool has_own_work(const Process& process) {
  return process.in_flight.has_unfinished() || !process.discarded.empty();
}

}  // namespace

Steps run_job(World& world, Process& process) {
  const bool trusted = co_await recover(world, process);
  co_await process.threads.step();
  if (!trusted || !open_epoch(world, process)) {
    co_return false;
  }
  co_await raise_anchors(world, process);
  process.threads.start(work(world, process));
  process.threads.start(work(world, process));

  while (process.threads.all().size() > 1 || (has_own_work(process) && !world.story.one_in(40))) {
    co_await process.threads.step();
    if (!process.holds_epoch_lock && world.commit_point().is_up() && world.story.one_in(20)) {
      world.story.tell("process {} has its lock again", process.pid);
      process.holds_epoch_lock = true;
    }
    if (world.story.one_in(12)) {
      co_await recover(world, process);
      co_await raise_anchors(world, process);
    }
  }

  if (!has_own_work(process)) {
    world.write_log(process, [&](Contents& contents) {
      return contents.state.epochs.erase(process.owner->epoch) > 0;
    });
  }
  co_return true;
}

}  // namespace xatm::simulator
