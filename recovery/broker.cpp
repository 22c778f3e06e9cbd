#include "broker.hpp"

#include "flex/messages/lag.hpp"

namespace xatm::cli {

detail::AskBroker broker_asker() {
  return [](const Config& config, std::vector<detail::QueueStatus>& queues) {
    detail::LagReader reader{config};
    for (detail::QueueStatus& queue : queues) {
      queue.lag = reader.read(queue.space, queue.topic, queue.group);
    }
  };
}

}  // namespace xatm::cli
