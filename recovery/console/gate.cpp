#include "gate.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <boost/url.hpp>
#include <cstdlib>

#include "base/runtime.hpp"
#include "base/text.hpp"

namespace xatm::cli {
namespace {

using detail::equal_but_for_case;

constexpr std::size_t shortest_public_token = 16;

std::string host_in(std::string_view url) {
  const auto parsed = boost::urls::parse_uri(url);
  return parsed && !parsed->has_userinfo() ? parsed->host_address() : "";
}

}  // namespace

Gate::Gate(const HttpServer& server, const ServeArguments& arguments)
    : server_{server}, proxy_url_{arguments.proxy} {
  if (!proxy_url_.empty()) {
    auto url = boost::urls::parse_absolute_uri(proxy_url_);
    if (!url || url->scheme_id() != boost::urls::scheme::https || host_in(proxy_url_).empty() ||
        url->has_query() || url->path().size() > 1) {
      throw Error{Errc::usage, "--behind-proxy is not the https:// address of a site",
                  "write it as https://xatm.example.com"};
    }
    proxy_origin_ =
        "https://" +
        std::string{url->port_number() == 443 ? url->encoded_host() : url->encoded_host_and_port()};
  }
  const char* given = ::secure_getenv("XATM_CONSOLE_TOKEN");
  token_ = given != nullptr && *given != '\0'
               ? given
               : fmt::format("{:016x}{:016x}", detail::random_bits(), detail::random_bits());
  const bool is_public = !server.is_on_loopback() || !proxy_url_.empty();
  if (std::ranges::any_of(token_, [](char letter) { return letter <= ' ' || letter > '~'; }) ||
      (is_public && token_.size() < shortest_public_token)) {
    throw Error{
        Errc::usage, "$XATM_CONSOLE_TOKEN will not do as a token",
        fmt::format(
            "use printable ASCII without spaces, and beyond loopback at least {} characters",
            shortest_public_token)};
  }
}

std::string Gate::link() const {
  return fmt::format("{}/#token={}", proxy_origin_.empty() ? url_ : proxy_origin_,
                     boost::urls::encode(token_, boost::urls::unreserved_chars));
}

// Any port will do, since a tunnel may have its own.
bool Gate::is_own_host(const std::string& authority) const {
  const std::string host =
      boost::urls::parse_authority(authority) ? host_in("http://" + authority) : "";
  const std::array<std::string, 5> own{"localhost", "127.0.0.1", "::1", host_in(url_),
                                       host_in(proxy_url_)};
  return !host.empty() &&
         (std::ranges::any_of(
              own, [&](const std::string& one) { return equal_but_for_case(one, host); }) ||
          server_.is_certified_as(host));
}

std::optional<Response> Gate::refuse_foreign(const Request& request) const {
  if (!is_own_host(request.host)) {
    return failure(
        403, {Errc::access_denied, "the request is for another host",
              "use the link that xatm serve printed; behind a proxy, give it --behind-proxy"});
  }
  const std::string own_origin = url_.substr(0, url_.find("//") + 2) + request.host;
  if (request.origin && !equal_but_for_case(*request.origin, own_origin) &&
      (proxy_origin_.empty() || !equal_but_for_case(*request.origin, proxy_origin_))) {
    return failure(403, {Errc::access_denied, "the request comes from another site's page",
                         "use the console's own page"});
  }
  return std::nullopt;
}

std::optional<Response> Gate::refuse_stranger(const Request& request) const {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view given = request.authorization;
  if (given.size() == scheme.size() + token_.size() &&
      equal_but_for_case(given.substr(0, scheme.size()), scheme) &&
      CRYPTO_memcmp(&given[scheme.size()], token_.data(), token_.size()) == 0) {
    return std::nullopt;
  }
  return failure(401,
                 {Errc::access_denied, "the access token is missing or wrong",
                  "use the link that xatm serve printed, or send Authorization: Bearer TOKEN"});
}

}  // namespace xatm::cli
