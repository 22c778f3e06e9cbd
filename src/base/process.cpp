#include "base/process.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <new>
#include <xatm/error.hpp>

namespace xatm::detail {
namespace {

std::atomic<std::uint64_t> fork_count{0};

}  // namespace

Birthplace::Birthplace() : forks_{fork_count} {
  [[maybe_unused]] static const int counting =
      pthread_atfork(nullptr, nullptr, [] { ++fork_count; });
}

bool Birthplace::inherited() const noexcept { return forks_ != fork_count; }

void Birthplace::refuse_if_inherited() const {
  if (inherited()) {
    throw Error{Errc::forked, "this object belongs to the process that called fork()",
                "make a new Manager in the child"};
  }
}

Uncancellable::Uncancellable() noexcept {
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_);
}

Uncancellable::~Uncancellable() { pthread_setcancelstate(before_, nullptr); }

void abandon(const void* object) noexcept {
  // Linked from a static, so that leak checkers see it as still held.
  struct Kept {
    const void* object;
    const Kept* next;
  };
  static std::atomic<const Kept*> newest{nullptr};
  if (auto* kept = new (std::nothrow) Kept{object, nullptr}) {
    kept->next = newest.exchange(kept);
  }
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace xatm::detail
