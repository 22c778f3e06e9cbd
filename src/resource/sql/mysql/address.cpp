#include "resource/sql/mysql/address.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/pchars.hpp>
#include <map>

#include "base/network.hpp"
#include "base/text.hpp"
#include "resource/sql/driver.hpp"

namespace xatm::detail::mysql {
namespace {

namespace urls = boost::urls;

constexpr std::uint16_t default_port = 3306;
constexpr std::string_view form =
    "write mysql://user@host:port/database, and percent-encode any of @ : / ? # % in a password";

Tls parse_tls(const std::string& mode, std::string_view resource) {
  const std::map<std::string, Tls> modes{{"disabled", Tls::disabled},
                                         {"preferred", Tls::preferred},
                                         {"required", Tls::required},
                                         {"verify_identity", Tls::verify_identity}};
  const auto found = modes.find(mode);
  if (found == modes.end()) {
    throw bad_url(resource, "has an unknown ssl_mode",
                  "use disabled, preferred, required or verify_identity");
  }
  return found->second;
}

}  // namespace

Address parse_address(std::string_view url, std::string_view resource) {
  // People type accents and spaces as they are, which a strict URL would need encoded.
  // encode() always encodes a percent sign, so those that the URL had are put back.
  std::string encoded = urls::encode(url, urls::pchars + urls::grammar::lut_chars{"/?#[]"});
  boost::replace_all(encoded, "%25", "%");
  const auto parsed = urls::parse_uri(encoded);
  const auto port =
      parsed && parsed->has_port() ? parse_number<std::uint16_t>(parsed->port()) : default_port;
  if (!parsed || parsed->has_fragment() || parsed->segments().size() > 1 || port.value_or(0) == 0) {
    throw bad_url(resource, "is malformed", form);
  }
  if (parsed->segments().empty() || parsed->segments().front().empty()) {
    throw bad_url(resource, "names no database", form);
  }

  Address address;
  address.host = parsed->host_address();
  address.port = *port;
  address.user = parsed->user();
  address.password = parsed->has_password() ? std::optional{parsed->password()} : std::nullopt;
  address.database = parsed->segments().front();

  std::string mode;
  const std::map<std::string, std::string*> parameters{{"socket", &address.socket},
                                                       {"ssl_mode", &mode},
                                                       {"ssl_ca", &address.ssl_ca},
                                                       {"ssl_cert", &address.ssl_cert},
                                                       {"ssl_key", &address.ssl_key}};
  for (const auto& parameter : parsed->encoded_params()) {
    const auto found = parameters.find(parameter.key.decode());
    if (found == parameters.end()) {
      throw bad_url(resource, "has an unknown parameter",
                    "use socket, ssl_mode, ssl_ca, ssl_cert or ssl_key");
    }
    *found->second = parameter.value.decode();
  }
  if (address.host.empty() && address.socket.empty()) {
    throw bad_url(resource, "names neither a host nor a socket", form);
  }
  if (!mode.empty()) {
    address.tls = parse_tls(mode, resource);
  } else if (!address.ssl_ca.empty()) {
    address.tls = Tls::verify_identity;
  } else if (!address.socket.empty()) {
    address.tls = Tls::disabled;
  } else if (!is_loopback(address.host)) {
    address.tls = Tls::verify_by_default;
  }
  return address;
}

std::vector<Address> parse_addresses(std::string_view url, std::string_view resource) {
  const std::size_t end = std::min(url.find_first_of("/?#", url.find("://") + 3), url.size());
  const std::size_t begin = url.substr(0, end).find_last_of("@/") + 1;
  std::vector<std::string> hosts;
  boost::split(hosts, url.substr(begin, end - begin), [](char letter) { return letter == ','; });
  std::vector<Address> addresses;
  addresses.reserve(hosts.size());
  for (const std::string& host : hosts) {
    addresses.push_back(parse_address(
        fmt::format("{}{}{}", url.substr(0, begin), host, url.substr(end)), resource));
  }
  return addresses;
}

}  // namespace xatm::detail::mysql
