#include "log/group_commit.hpp"

#include <fmt/format.h>

#include <mutex>
#include <vector>

namespace xatm::detail {
namespace {

constexpr Millis tidy_within{500};
constexpr Millis longest_gathering{4};

}  // namespace

struct GroupCommit::Queue {
  struct Request {
    enum class Stage : std::uint8_t { queued, running, flushing };

    explicit Request(const Change& wanted) : change{wanted} {}

    const Change& change;  ///< The caller's, who stays while it is queued or running.
    Stage stage = Stage::queued;
    std::optional<Error> refusal;
    WriteResult answer;
    Latch answered;
  };
  using Requests = std::vector<std::shared_ptr<Request>>;

  explicit Queue(std::shared_ptr<Store> target) : store{std::move(target)} {}

  std::shared_ptr<Store> store;
  std::mutex mutex;
  Condition changed;
  Requests waiting;
  std::vector<Change> deferred;
  Deadline tidy_at = Deadline::max();
  std::size_t announced = 0;
  std::size_t awaited = 0;  ///< The group is complete once this many more notices have ended.
  bool stopping = false;

  void run() {
    while (await_work()) {
      write_group();
    }
    store.reset();
  }

  bool await_work() {
    std::unique_lock lock{mutex};
    while (waiting.empty() && Clock::now() < tidy_at && !stopping) {
      changed.wait_until(lock, tidy_at);
    }
    // Flushes cost the servers too, where they share the disk or the CPUs, so the group grows with
    // the load. A lone vote that is stuck delays nobody.
    awaited = announced > 1 ? 2 * (announced - 1) : 0;
    changed.wait_for(lock, longest_gathering, [this] { return awaited == 0; });
    awaited = 0;
    return !stopping || !waiting.empty() || !deferred.empty();  // callers may have withdrawn
  }

  void write_group() {
    Requests group;
    std::vector<Change> tidying;
    bool taken = false;
    // Taken only under the write lock: until then a caller can still withdraw, and more can join.
    const auto take = [&] {
      const std::lock_guard lock{mutex};
      group.swap(waiting);
      tidying.swap(deferred);
      tidy_at = Deadline::max();
      taken = true;
      advance(group, Request::Stage::running);
    };
    WriteResult result;
    try {
      result = store->write([&](Records& records) {
        take();
        apply(records, tidying, group);
        const std::lock_guard lock{mutex};
        advance(group, Request::Stage::flushing);
      });
    } catch (const std::exception& error) {
      result = {LogResult::unknown, Error{Errc::log_io, error.what(), "run `xatm recover`"}};
    }
    if (!taken) {
      take();
    }
    for (const auto& request : group) {
      request->answer =
          request->refusal ? WriteResult{LogResult::not_written, request->refusal} : result;
      request->answered.open();
    }
  }

  static void advance(const Requests& group, Request::Stage stage) {
    for (const auto& request : group) {
      request->stage = stage;
    }
  }

  static void apply(Records& records, const std::vector<Change>& tidying, const Requests& group) {
    for (const Change& change : tidying) {
      change(records);
    }
    for (const auto& request : group) {
      const std::uint64_t before = records.changes();
      try {
        request->change(records);
      } catch (const Error& error) {
        if (records.changes() != before) {
          throw;  // half a change must not be flushed, so the whole group fails
        }
        request->refusal = error;
      }
    }
  }
};

GroupCommit::GroupCommit(std::shared_ptr<Store> store, LogSettings settings)
    : settings_{std::move(settings)},
      queue_{std::make_shared<Queue>(std::move(store))},
      thread_{[queue = queue_] { queue->run(); }} {}

GroupCommit::~GroupCommit() {
  {
    const std::lock_guard lock{queue_->mutex};
    queue_->stopping = true;
  }
  queue_->changed.notify_one();
  thread_.join(Clock::now() + settings_.patience);
}

GroupCommit::Notice GroupCommit::announce() {
  const std::lock_guard lock{queue_->mutex};
  ++queue_->announced;
  return Notice{queue_.get()};
}

void GroupCommit::Withdraw::operator()(Queue* queue) const noexcept {
  std::unique_lock lock{queue->mutex};
  --queue->announced;
  if (queue->awaited == 0) {
    return;
  }
  --queue->awaited;
  if (queue->awaited == 0 || queue->announced == 0) {
    queue->awaited = 0;
    lock.unlock();
    queue->changed.notify_one();
  }
}

WriteResult GroupCommit::write(const Change& change, Notice notice) {
  const auto request = std::make_shared<Queue::Request>(change);
  bool first = false;
  {
    const std::lock_guard lock{queue_->mutex};
    first = queue_->waiting.empty();
    queue_->waiting.push_back(request);
  }
  notice.reset();
  if (first) {
    queue_->changed.notify_one();
  }

  while (!request->answered.wait_until(Clock::now() + settings_.patience)) {
    const std::lock_guard lock{queue_->mutex};
    if (request->stage != Queue::Request::Stage::running) {
      const bool withdrawn = std::erase(queue_->waiting, request) > 0;
      return {
          withdrawn ? LogResult::not_written : LogResult::unknown,
          Error{
              Errc::log_io,
              fmt::format("the log at {} took no write within {}", settings_.directory.string(),
                          format_duration(settings_.patience)),
              "check its disk or server, and resume or end any stopped process that uses the log"}};
    }
  }
  return request->answer;
}

void GroupCommit::defer(Change change) {
  const std::lock_guard lock{queue_->mutex};
  queue_->deferred.push_back(std::move(change));
  if (queue_->tidy_at == Deadline::max()) {
    queue_->tidy_at = Clock::now() + tidy_within;
    queue_->changed.notify_one();
  }
}

}  // namespace xatm::detail
