#include "resource/xa_switch/errands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace xatm::detail::xa {

struct Errands::Queue {
  void push(std::function<void()> errand) {
    const std::lock_guard lock{mutex};
    errands.push_back(std::move(errand));
    changed.notify_one();
  }

  /// Until it comes to an empty one.
  void serve() {
    for (;;) {
      std::unique_lock lock{mutex};
      changed.wait_until(lock, Deadline::max(), [this] { return !errands.empty(); });
      const auto errand = std::move(errands.front());
      errands.pop_front();
      lock.unlock();
      if (!errand) {
        return;
      }
      errand();
    }
  }

  std::mutex mutex;
  Condition changed;
  std::deque<std::function<void()>> errands;
};

Errands::Errands(const Switch& rm, std::string resource, Millis patience)
    : rm_{rm},
      resource_{std::move(resource)},
      patience_{patience},
      queue_{std::make_shared<Queue>()},
      thread_{[queue = queue_, &rm, name = resource_] {
        queue->serve();
        ThreadOfControl::here(rm, name)->close();
      }} {}

Errands::~Errands() {
  queue_->push({});
  thread_.join(Clock::now() + (is_held_up_ ? Millis{0} : patience_));
}

template <class Errand>
auto Errands::post(const Errand& errand) {
  using Task = std::packaged_task<std::invoke_result_t<Errand, ThreadOfControl&>()>;
  const auto task = std::make_shared<Task>(
      [&rm = rm_, name = resource_, errand] { return errand(*ThreadOfControl::here(rm, name)); });
  auto result = task->get_future().share();
  queue_->push([task] { (*task)(); });
  return result;
}

void Errands::require_ready(std::future_status status) {
  is_held_up_ = status != std::future_status::ready;
  if (status != std::future_status::ready) {
    throw Error{
        Errc::connection_lost,
        fmt::format("resource '{}' gave no reply within {}", resource_, format_duration(patience_)),
        "check the resource manager"};
  }
}

int Errands::call(ThreadOfControl::Entry entry, const std::string& branch) {
  const auto is_this = [call = Call{branch, entry}](const auto& one) { return one.first == call; };
  std::unique_lock lock{mutex_};
  if (std::ranges::none_of(unheard_, is_this)) {
    unheard_.emplace_back(Call{branch, entry}, post([=](ThreadOfControl& control) {
                            return control.call(entry, branch);
                          }));
  }
  const auto answer = std::ranges::find_if(unheard_, is_this)->second;
  lock.unlock();
  require_ready(answer.wait_for(patience_));
  lock.lock();
  std::erase_if(unheard_, is_this);
  return answer.get();
}

std::vector<std::string> Errands::recover() {
  const auto listing = post([](ThreadOfControl& control) { return control.recover(); });
  require_ready(listing.wait_for(patience_));
  std::vector<std::string> names = listing.get();
  const std::lock_guard lock{mutex_};
  for (const auto& [call, answer] : unheard_) {
    if (call.second != &xa_switch_t::xa_forget_entry &&
        std::ranges::count(names, call.first) == 0) {
      names.push_back(call.first);
    }
  }
  return names;
}

}  // namespace xatm::detail::xa
