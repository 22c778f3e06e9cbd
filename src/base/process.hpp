#pragma once

#include <cstdint>
#include <string>

namespace xatm::detail {

/// Remembers the process in which an object was made.
class Birthplace {
 public:
  Birthplace();
  [[nodiscard]] bool inherited() const noexcept;
  /// @throws Error  Errc::forked in a child of that process.
  void refuse_if_inherited() const;

 private:
  std::uint64_t forks_;
};

/// Puts off pthread_cancel() while it lives. Unwinding out of a wait would leave a reply unread, or
/// a branch prepared with nobody to finish it.
class Uncancellable {
 public:
  Uncancellable() noexcept;
  Uncancellable(const Uncancellable&) = delete;
  Uncancellable& operator=(const Uncancellable&) = delete;
  ~Uncancellable();

 private:
  int before_ = 0;
};

/// Keeps an object that a child inherited from ever being destroyed, since its destructor would
/// speak on the parent's connections and join threads that the child does not have.
void abandon(const void* object) noexcept;

[[nodiscard]] std::string host_name();

}  // namespace xatm::detail
