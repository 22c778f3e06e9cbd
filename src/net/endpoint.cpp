#include "net/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <xatm/error.hpp>

#include "base/network.hpp"
#include "base/text.hpp"

namespace xatm::detail::net {

std::string to_string(const Endpoint& endpoint) {
  const bool ipv6 = endpoint.host.find(':') != std::string::npos;
  return fmt::format(fmt::runtime(ipv6 ? "[{}]:{}" : "{}:{}"), printable(endpoint.host),
                     endpoint.port);
}

std::optional<Scheme> Scheme::of(std::string_view url, std::string_view name) {
  for (const Scheme scheme : {Scheme{name, false}, Scheme{name, true}}) {
    if (url.starts_with(scheme.prefix())) {
      return scheme;
    }
  }
  return std::nullopt;
}

std::string Scheme::prefix() const { return fmt::format("{}{}://", name, has_tls ? "s" : ""); }

std::optional<TlsFiles> choose_tls(Scheme scheme, UrlParameters parameters,
                                   const std::vector<Endpoint>& servers) {
  const auto refusal = [&](const std::string& fault, const std::string& remedy) {
    return Error{Errc::config, fmt::format("the {} url {}", scheme.prefix(), fault), remedy};
  };
  const std::string with_tls = Scheme{scheme.name, true}.prefix();
  if (!scheme.has_tls) {
    if (parameters == UrlParameters{{"tls", "off"}}) {
      return std::nullopt;
    }
    if (!parameters.empty()) {
      throw refusal("has a parameter other than tls=off",
                    fmt::format("remove it: only {} takes ca, cert and key", with_tls));
    }
    if (!std::ranges::all_of(servers, is_loopback, &Endpoint::host)) {
      throw refusal("names another host, so the password and data would cross the network in clear",
                    fmt::format("begin it with {} for TLS; or, on a network that you trust, end it "
                                "with ?tls=off",
                                with_tls));
    }
    return std::nullopt;
  }
  TlsFiles files{parameters["ca"], parameters["cert"], parameters["key"]};
  if (parameters.size() > 3) {
    throw refusal("has a parameter other than ca, cert and key", "remove it");
  }
  if (files.cert.empty() != files.key.empty()) {
    throw refusal("has one of cert and key without the other", "give both, or neither");
  }
  return files;
}

}  // namespace xatm::detail::net
