#include "simulator/scheduler.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

namespace xatm::simulator {
namespace {

constexpr std::size_t stack_size = std::size_t{256} << 10U;
std::vector<char*> spare_stacks;

/// The C++ ABI keeps the exceptions that are being handled once for each real thread, in two words.
using Exceptions = std::array<void*, 2>;
Exceptions exchange_exceptions(const Exceptions& next) {
  Exceptions before;
  std::memcpy(static_cast<void*>(before.data()), abi::__cxa_get_globals(), sizeof before);
  std::memcpy(abi::__cxa_get_globals(), static_cast<const void*>(next.data()), sizeof next);
  return before;
}

}  // namespace

Scheduler::Scheduler(std::uint64_t seed) : dice_{seed} { install(*this); }

Scheduler::~Scheduler() {
  end_fibers([this](const Fiber& fiber) { return &fiber != running_; });
}

Micros Scheduler::some_time(Micros most) {
  return Micros{1 + pick(1 + (static_cast<std::size_t>(most.count()) >> pick(8)))};
}

Timestamp Scheduler::wall_time() {
  return std::chrono::sys_days{std::chrono::year{2030} / 1 / 1} +
         std::chrono::floor<Micros>(now_.time_since_epoch());
}

void Scheduler::start(Process& owner, std::function<void()> body) {
  if (spare_stacks.empty()) {
    spare_stacks.push_back(new char[stack_size]);
  }
  Fiber& fiber = fibers_.emplace_back(Fiber{&owner, now_ + Micros{pick(50)}, nullptr,
                                            spare_stacks.back(), new auto{std::move(body)}});
  spare_stacks.pop_back();
  ::getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack, 0, stack_size};
  ::makecontext(&fiber.context, enter, 0);
}

std::thread Scheduler::spawn(std::function<void()> body) {
  start(process(), std::move(body));
  return {};
}

void Scheduler::enter() {
  auto& self = static_cast<Scheduler&>(current());
  (*self.running_->body)();
  delete self.running_->body;
  self.end_fibers([&](const Fiber& fiber) { return &fiber == self.running_; });
}

void Scheduler::kill(Process& victim) {
  end_fibers([&](const Fiber& fiber) { return fiber.process == &victim; });
}

void Scheduler::end_fibers(const std::function<bool(const Fiber&)>& ends) {
  const bool own_too = ends(*running_);
  fibers_.remove_if([&](const Fiber& fiber) {
    if (ends(fiber)) {
      spare_stacks.push_back(fiber.stack);
    }
    return ends(fiber);
  });
  if (own_too) {
    running_ = nullptr;
    switch_to_next();
  }
}

void Scheduler::switch_to_next() {
  const auto due = [](const Fiber& fiber) {
    return std::max(fiber.wake_at, fiber.process->paused_until);
  };
  Fiber& next = *std::ranges::min_element(fibers_, {}, due);
  now_ = std::max(now_, due(next));
  next.channel = nullptr;
  Fiber* const last = std::exchange(running_, &next);
  if (last != &next) {
    const Exceptions own = exchange_exceptions({});
    last != nullptr ? ::swapcontext(&last->context, &next.context) : ::setcontext(&next.context);
    exchange_exceptions(own);
  }
}

void Scheduler::park(const void* channel, Deadline deadline) {
  running_->channel = channel;
  running_->wake_at = deadline;
  switch_to_next();
}

void Scheduler::signal(const void* channel, Waiters waiters) noexcept {
  for (Fiber& fiber : fibers_) {
    if (fiber.channel == channel) {
      fiber.channel = nullptr;
      fiber.wake_at = std::min(fiber.wake_at, now_ + some_time(Micros{200}));
      if (waiters == Waiters::one) {
        return;
      }
    }
  }
}

void Scheduler::wait(std::condition_variable& variable, std::unique_lock<std::mutex>& lock,
                     Deadline deadline) {
  lock.unlock();
  park(&variable, deadline);
  lock.lock();
}

}  // namespace xatm::simulator
