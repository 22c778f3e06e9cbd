// The crash in scripts/demo. Loaded with LD_PRELOAD into an unchanged program, it lets the first
// branch's commit out and kills the process before the second. It reads what the drivers send, so
// the connections must not use TLS.

#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <cstddef>
#include <string_view>

namespace {

bool commits_a_branch(std::string_view message) {
  const auto holds = [&](std::string_view part) {
    return message.find(part) != std::string_view::npos;
  };
  return (holds("XA COMMIT '") && !holds("ONE PHASE")) || holds("COMMIT PREPARED '");
}

}  // namespace

extern "C" ssize_t send(int socket, const void* data, std::size_t size, int flags) {
  static const auto real_send = reinterpret_cast<decltype(&send)>(dlsym(RTLD_NEXT, "send"));
  static std::atomic<int> commits{0};

  if (commits_a_branch({static_cast<const char*>(data), size}) && ++commits == 2) {
    std::raise(SIGKILL);
  }
  return real_send(socket, data, size, flags);
}
