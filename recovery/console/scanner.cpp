#include "scanner.hpp"

#include <algorithm>

#include "../json.hpp"
#include "../lock/held.hpp"
#include "../status_views.hpp"

namespace xatm::cli {
namespace {

using namespace detail;

constexpr Millis scan_interval{1500};
constexpr std::size_t most_viewed = 20'000;
constexpr std::size_t most_audit_entries = 500;
constexpr std::size_t most_lock_samples = 300;

Response response_of(const char* type, std::string body) {
  return {200, type, std::make_shared<const std::string>(std::move(body))};
}

}  // namespace

Scanner::Scanner(const Context& context, locks::Backend* locks, ServeArguments::Actions actions)
    : context_{context}, job_{context.config}, locks_{locks}, actions_{actions} {}

json::value Scanner::scan_locks() {
  json::object found{{"error", nullptr}, {"held", json::array{}}};
  try {
    const auto held = locks_->list({});
    std::int64_t waiting = 0;
    std::int64_t longest = 0;
    for (const locks::LockListing& lock : held) {
      waiting += lock.waiters;
      longest = std::max(longest, seconds_since(lock.record.since));
    }
    if (lock_history_.size() == most_lock_samples) {
      lock_history_.erase(lock_history_.begin());
    }
    lock_history_.push_back(json::object{{"time", iso_time(wall_time())},
                                         {"held", held.size()},
                                         {"waiting", waiting},
                                         {"longest_hold_seconds", longest}});
    found["held"] = json_of(held);
  } catch (const Error& error) {
    found["error"] = error_json(error);
  }
  found["history"] = lock_history_;
  return found;
}

void Scanner::scan() {
  rendered_.clear();
  status_.reset();
  error_.reset();
  std::vector<AuditEntry> trail;
  try {
    status_ = read_status(job_, {.most_listed = most_viewed});
    trail = audit_trail(job_);
  } catch (const Error& error) {
    error_ = status_ ? std::nullopt
                     : std::optional{error};  // a status says itself why the log cannot be read
  }
  trail.erase(trail.begin(), trail.end() - static_cast<std::ptrdiff_t>(
                                               std::min(trail.size(), most_audit_entries)));
  view_ = {{"error", maybe(error_, error_json)},
           {"scanned", iso_time(wall_time())},
           {"actions", actions_ == ServeArguments::Actions::allowed},
           {"audit", json_of(trail)},
           {"locks", locks_ != nullptr ? scan_locks() : json::value()}};
  fresh_until_ = Clock::now() + scan_interval;
}

Response Scanner::render(Form form) const {
  if (form == Form::view) {
    json::object view = view_;
    view["status"] =
        maybe(status_, [&](const Status& status) { return json_of(status, context_); });
    return response_of("application/json", serialize(view));
  }
  if (!status_) {
    return failure(503, error_.value());
  }
  if (form == Form::metrics) {
    return response_of("text/plain; version=0.0.4; charset=utf-8", prometheus_text(*status_));
  }
  Status brief = *status_;
  const std::size_t most = StatusRequest{}.most_listed;
  brief.flex.listed.resize(std::min(brief.flex.listed.size(), most));
  brief.runs.listed.resize(std::min(brief.runs.listed.size(), most));
  return response_of("application/json", serialize(json_of(brief, context_)) + '\n');
}

Response Scanner::respond(Form form) {
  if (is_expired_.exchange(false) || Clock::now() >= fresh_until_) {
    scan();
  }
  if (!rendered_.contains(form)) {
    rendered_.emplace(form, render(form));
  }
  return rendered_.at(form);
}

}  // namespace xatm::cli
