#pragma once

#include "simulator/server.hpp"

namespace xatm::simulator {

/// A third kind of SQL participant, across a network that loses and delays messages.
[[nodiscard]] std::unique_ptr<Participant> make_fake_driver(Story& story, Server& server,
                                                            const ConnectionSettings& settings);

}  // namespace xatm::simulator
