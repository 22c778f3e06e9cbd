#pragma once

#include <optional>
#include <xatm/branch.hpp>

#include "base/threads.hpp"
#include "values.hpp"

namespace xatm::python {

/// Turns Branch::stream() into something to be pulled from. Its thread runs only while the caller
/// waits for it, so the transaction is still used by one thread at a time.
class Stream {
 public:
  Stream(const Branch& branch, std::string sql, Values values);
  /// Reads and drops what is left.
  ~Stream();

  /// It has no rows once the query has ended.
  [[nodiscard]] ResultSet next();

 private:
  enum class Turn : std::uint8_t { callers, readers, over };

  void read(const Branch& branch, const std::string& sql, const Values& values);
  void take(const Branch& branch, const Row& row);
  /// Gives the turn away, and waits until the other has had it.
  void pass(Turn to);

  std::mutex mutex_;
  detail::Condition changed_;
  Turn turn_ = Turn::callers;
  bool is_dropping_ = false;
  ResultSet set_;
  std::exception_ptr thrown_;
  std::function<void()> body_;
  std::optional<detail::Thread> thread_;
};

}  // namespace xatm::python
