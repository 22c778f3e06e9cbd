#include "base/network.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <strings.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace xatm::detail {
namespace {

/// Linux takes the unspecified address, 0.0.0.0 or ::, to mean loopback too.
bool is_loopback_address(const std::string& text) {
  if (in_addr four{}; ::inet_aton(text.c_str(), &four) != 0) {
    return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET || four.s_addr == INADDR_ANY;
  }
  in6_addr six{};
  return ::inet_pton(AF_INET6, text.c_str(), &six) == 1 &&
         (IN6_IS_ADDR_LOOPBACK(&six) || IN6_IS_ADDR_UNSPECIFIED(&six) ||
          (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET));
}

bool is_loopback_alias(const std::string& host) {
  bool listed = false;
  std::ifstream hosts{"/etc/hosts"};
  for (std::string line; std::getline(hosts, line);) {
    std::istringstream words{line.substr(0, line.find('#'))};
    std::string address;
    words >> address;
    for (std::string name; words >> name;) {
      if (::strcasecmp(name.c_str(), host.c_str()) == 0) {
        if (!is_loopback_address(address)) {
          return false;
        }
        listed = true;
      }
    }
  }
  return listed;
}

}  // namespace

bool is_loopback(const std::string& host) {
  return is_loopback_address(host) || ::strcasecmp(host.c_str(), "localhost") == 0 ||
         is_loopback_alias(host);
}

std::optional<std::string> system_authorities() {
  if (const char* named = ::secure_getenv("SSL_CERT_FILE"); named != nullptr && *named != '\0') {
    return named;
  }
  // Debian's, Red Hat's, SUSE's and Alpine's.
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(file, R_OK) == 0) {
      return file;
    }
  }
  return std::nullopt;
}

}  // namespace xatm::detail
