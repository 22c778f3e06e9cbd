#pragma once

#include <optional>
#include <string>

namespace xatm::detail {

/// Whether a connection to `host` stays on this machine: it is a loopback address, "localhost", or
/// a name to which /etc/hosts gives only such addresses. DNS is not asked, since it could answer
/// otherwise when the connection is made.
[[nodiscard]] bool is_loopback(const std::string& host);

/// The PEM file of the authorities that the system trusts; $SSL_CERT_FILE names another.
[[nodiscard]] std::optional<std::string> system_authorities();

}  // namespace xatm::detail
