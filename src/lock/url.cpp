#include "lock/url.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/url/parse.hpp>
#include <xatm/error.hpp>

#include "base/text.hpp"

namespace xatm::detail::locks {
namespace {

constexpr std::size_t most_lock_servers = 15;

Error bad_lock_url(const std::string& fault) {
  return {Errc::config, "the lock servers' url " + fault,
          "write etcd://host:port,host:port, redis://host:port or redlock://host:port,host:port,"
          "host:port, with any user:password@ percent-encoded before the first host"};
}

/// What lies between the commas, each without the scheme, which it may repeat.
std::vector<std::string> servers_in(std::string_view url, const std::string& scheme) {
  std::vector<std::string> servers;
  boost::algorithm::split(servers, url, [](char letter) { return letter == ','; });
  if (servers.size() > most_lock_servers) {
    throw bad_lock_url(fmt::format("names more than {} servers", most_lock_servers));
  }
  // Otherwise the start of a password with a comma in it would be taken for a host, and shown.
  if (url.find('@') != std::string_view::npos && servers.front().find('@') == std::string::npos) {
    throw bad_lock_url("has a comma before its first @");
  }
  for (std::string& server : servers) {
    server.erase(0, server.starts_with(scheme) ? scheme.size() : 0);
  }
  return servers;
}

etcd::Cluster parse_etcd_url(std::string_view url, net::Scheme scheme) {
  constexpr std::uint16_t default_port = 2379;
  etcd::Cluster cluster;
  net::UrlParameters parameters;
  for (const std::string& server : servers_in(url, scheme.prefix())) {
    const std::string whole = scheme.prefix() + server;
    const auto parsed = boost::urls::parse_uri(whole);
    if (!parsed || parsed->has_fragment() || !parsed->segments().empty()) {
      throw bad_lock_url("is malformed");
    }
    const auto port =
        parsed->has_port() ? parse_number<std::uint16_t>(parsed->port()) : default_port;
    if (parsed->host_address().empty() || !port || *port == 0) {
      throw bad_lock_url("lacks a host, or has an impossible port");
    }
    cluster.members.push_back({parsed->host_address(), *port});
    if (parsed->has_userinfo()) {
      cluster.login = {parsed->user(), parsed->password()};
    }
    for (const auto& parameter : parsed->encoded_params()) {
      parameters[parameter.key.decode()] = parameter.value.decode();
    }
  }
  cluster.tls = net::choose_tls(scheme, parameters, cluster.members);
  return cluster;
}

std::vector<redis::Address> parse_redlock_url(std::string_view url, net::Scheme scheme) {
  std::vector<redis::Address> addresses;
  for (redis::Address& address : redis::parse_addresses(scheme, servers_in(url, scheme.prefix()))) {
    if (!address.password && !addresses.empty()) {
      address.user = addresses.front().user;
      address.password = addresses.front().password;
    }
    if (std::ranges::any_of(addresses, [&](const redis::Address& other) {
          return other.host == address.host && other.port == address.port;
        })) {
      throw Error{Errc::config, "the Redlock url names one server twice",
                  "list independent servers"};
    }
    addresses.push_back(std::move(address));
  }
  if (addresses.size() < 3) {
    throw Error{
        Errc::config,
        fmt::format("Redlock needs at least 3 servers, and the url names {}", addresses.size()),
        "list more, between commas, or use redis:// for a single one"};
  }
  return addresses;
}

}  // namespace

LockServers parse_lock_url(std::string_view url) {
  if (const auto scheme = net::Scheme::of(url, "etcd")) {
    return parse_etcd_url(url, *scheme);
  }
  if (const auto scheme = net::Scheme::of(url, "redlock")) {
    return parse_redlock_url(url, *scheme);
  }
  if (!net::Scheme::of(url, "redis")) {
    throw bad_lock_url(
        "does not begin with etcd://, redis:// or redlock://, or with one of them and an s for "
        "TLS");
  }
  if (url.find(',') != std::string_view::npos) {
    throw bad_lock_url("has a comma, and redis:// takes one server");
  }
  return std::vector{redis::parse_address(url)};
}

}  // namespace xatm::detail::locks
