#pragma once

#include "admin/flex_work.hpp"

namespace xatm::cli {

/// Empty in a build without xatm::flex.
[[nodiscard]] detail::AskBroker broker_asker();

}  // namespace xatm::cli
