#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/endpoint.hpp"

namespace xatm::detail::locks::etcd {

using Member = net::Endpoint;

struct Login {
  std::string user{};
  std::string password{};
};

struct Cluster {
  std::vector<Member> members{};
  std::optional<Login> login{};
  std::optional<net::TlsFiles> tls{};
};

}  // namespace xatm::detail::locks::etcd
