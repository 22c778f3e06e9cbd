#include "broker.hpp"

namespace xatm::cli {

detail::AskBroker broker_asker() { return {}; }

}  // namespace xatm::cli
