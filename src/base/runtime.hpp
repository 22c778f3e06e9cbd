#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "base/time.hpp"

namespace xatm::detail {

/// Time, chance, threads and waits. The core takes them from nowhere else, so a simulator that
/// passes in its own decides all that happens.
class Runtime {
 public:
  Runtime() = default;
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  /// The calling thread's, which is the operating system's unless another has been installed.
  [[nodiscard]] static Runtime& current();
  /// For the calling thread, and those that it starts. `runtime` must outlive them.
  static void install(Runtime& runtime);

  [[nodiscard]] virtual Deadline now() = 0;
  [[nodiscard]] virtual Timestamp wall_time() = 0;
  [[nodiscard]] virtual std::uint64_t random_bits() = 0;
  [[nodiscard]] virtual std::uint64_t process_id() = 0;

  /// The result is empty if the thread is not the operating system's.
  [[nodiscard]] virtual std::thread spawn(std::function<void()> body) = 0;

  /// As the variable's own wait_until() and notify functions.
  virtual void wait(std::condition_variable& variable, std::unique_lock<std::mutex>& lock,
                    Deadline deadline) = 0;
  enum class Waiters : bool { one, all };
  virtual void wake(std::condition_variable& variable, Waiters waiters) noexcept = 0;

 protected:
  ~Runtime() = default;
};

[[nodiscard]] inline std::uint64_t random_bits() { return Runtime::current().random_bits(); }

}  // namespace xatm::detail
