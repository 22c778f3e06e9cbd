#include "redis/address.hpp"

#include <boost/url/parse.hpp>
#include <xatm/error.hpp>

#include "base/text.hpp"

namespace xatm::detail::redis {
namespace {

Error bad_redis_url(const std::string& fault) {
  return {Errc::config, "the Redis url " + fault,
          "write redis://user:password@host:port/0, or rediss:// for TLS, where all but the host "
          "is optional, and percent-encode what is not a letter or digit in a password"};
}

Address read_server(const std::string& url, net::UrlParameters& parameters) {
  constexpr std::uint16_t default_port = 6379;
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed || parsed->has_fragment() || parsed->segments().size() > 1) {
    throw bad_redis_url("is malformed");
  }
  const auto port = parsed->has_port() ? parse_number<std::uint16_t>(parsed->port()) : default_port;
  const auto database =
      parsed->segments().empty() ? 0U : parse_number<unsigned>(parsed->segments().front());
  if (parsed->host_address().empty()) {
    throw bad_redis_url("names no host");
  }
  if (!port || *port == 0) {
    throw bad_redis_url("has an impossible port");
  }
  if (!database) {
    throw bad_redis_url("has a database that is not a number");
  }
  for (const auto& parameter : parsed->encoded_params()) {
    parameters[parameter.key.decode()] = parameter.value.decode();
  }
  return {.host = parsed->host_address(),
          .port = *port,
          .user = parsed->user(),
          .password = parsed->has_password() ? std::optional{parsed->password()} : std::nullopt,
          .database = *database};
}

}  // namespace

std::vector<Address> parse_addresses(net::Scheme scheme, const std::vector<std::string>& servers) {
  std::vector<Address> addresses;
  std::vector<net::Endpoint> endpoints;
  net::UrlParameters parameters;
  for (const std::string& server : servers) {
    addresses.push_back(read_server(scheme.prefix() + server, parameters));
    endpoints.push_back({addresses.back().host, addresses.back().port});
  }
  if (const auto files = net::choose_tls(scheme, parameters, endpoints)) {
    const net::TlsContext tls = net::load_tls(*files);
    for (Address& address : addresses) {
      address.tls = tls;
    }
  }
  return addresses;
}

Address parse_address(std::string_view url) {
  const auto scheme = net::Scheme::of(url, "redis");
  if (!scheme) {
    throw bad_redis_url("does not begin with redis:// or rediss://");
  }
  return parse_addresses(*scheme, {std::string{url.substr(scheme->prefix().size())}}).front();
}

}  // namespace xatm::detail::redis
