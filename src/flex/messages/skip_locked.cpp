#include "flex/messages/skip_locked.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xatm::detail {

void require_skip_locked(const LocalTransactions& local) {
  if (local.dialect() != Dialect::mysql) {
    return;
  }
  std::string version;
  local.run([&](const Branch& branch) {
    version = branch.query("SELECT VERSION()")[0][0].as<std::string>();
  });
  if (version.starts_with("10.5.")) {  // the only series without it that a Manager accepts
    throw Error{Errc::unsuitable_server,
                fmt::format("resource '{}' is version {}, and an outbox needs SKIP LOCKED",
                            local.name(), printable(version)),
                "upgrade to MariaDB 10.6 or later, or use half messages"};
  }
}

}  // namespace xatm::detail
