#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <xatm/flex/messages.hpp>

#include "harness/bank.hpp"
#include "lessons/kit/sandbox.hpp"
#include "support/child.hpp"

namespace xatm::bench::cache {

/// Follows the binary log of the sandbox's `binlog` server. For each updated row of one table it
/// queues a message, and a consumer calls `invalidate` with the row's first column until that
/// does not throw.
class Invalidator {
 public:
  Invalidator(const Servers& servers, const Sandbox& sandbox, std::string table,
              const std::function<void(const std::string& id)>& invalidate);
  ~Invalidator();

  /// How many updates it has dealt with.
  /// @throws std::runtime_error  if it no longer follows the log.
  [[nodiscard]] std::size_t done() const;

 private:
  void follow(const std::string& table);

  std::atomic<std::size_t> done_ = 0;
  std::atomic<bool> following_ = true;
  Bank bank_;
  Manager manager_;
  flex::Outbox outbox_;
  flex::Consumer consumer_;
  test::Child reader_;
  std::jthread follower_;
};

}  // namespace xatm::bench::cache
