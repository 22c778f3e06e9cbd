#include "stream.hpp"

#include "transaction/branch_state.hpp"

namespace xatm::python {

Stream::Stream(const Branch& branch, std::string sql, Values values)
    : body_{[this, branch, text = std::move(sql), given = std::move(values)] {
        read(branch, text, given);
      }} {}

Stream::~Stream() {
  is_dropping_ = true;
  if (thread_) {
    pass(Turn::readers);
  }
}

void Stream::pass(Turn to) {
  std::unique_lock lock{mutex_};
  if (turn_ != Turn::over) {
    turn_ = to;
    if (!thread_) {
      thread_.emplace(body_);
    }
    changed_.notify_all();
    changed_.wait_until(lock, detail::Deadline::max(),
                        [&] { return turn_ != to || to == Turn::over; });
  }
}

ResultSet Stream::next() {
  pass(Turn::readers);
  if (thrown_) {
    std::rethrow_exception(std::exchange(thrown_, nullptr));
  }
  return std::exchange(set_, {});
}

void Stream::read(const Branch& branch, const std::string& sql, const Values& values) {
  try {
    branch.stream(sql, values, [&](const Row& row) { take(branch, row); });
  } catch (...) {
    thrown_ = std::current_exception();
  }
  pass(Turn::over);
}

void Stream::take(const Branch& branch, const Row& row) {
  constexpr std::size_t rows_at_once = 500;
  const auto& yield = as_sql(*branch.state().connection).yield();
  if (is_dropping_ || yield.columns.size() > 1) {
    return;
  }
  if (set_.rows.empty()) {
    set_ = {yield.columns.front(), yield.zone};
  }
  set_.rows.push_back(row.values());
  if (set_.rows.size() == rows_at_once) {
    pass(Turn::callers);
  }
}

}  // namespace xatm::python
