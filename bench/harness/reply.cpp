#include "harness/reply.hpp"

#include "harness/stop.hpp"

namespace xatm::bench {

Instant await_effect(const Reply& reply, Instant replied) {
  if (!reply.effect.valid()) {
    return replied;
  }
  const auto ready = [&] {
    return reply.effect.wait_for(std::chrono::milliseconds{100}) == std::future_status::ready;
  };
  await("acknowledged work to take effect", ready, {});
  return reply.effect.get();
}

}  // namespace xatm::bench
