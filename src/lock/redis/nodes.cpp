#include "lock/redis/nodes.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xatm::detail::locks::on_redis {
namespace {

std::string info_field(const std::string& info, std::string_view name) {
  const std::string lead = fmt::format("\n{}:", name);
  const std::size_t found = info.find(lead);
  if (found == std::string::npos) {
    return {};
  }
  const std::size_t start = found + lead.size();
  return info.substr(start, info.find('\r', start) - start);
}

}  // namespace

void require_fit_for_locks(const Address& address, const std::string& info) {
  const auto refusal = [&](const std::string& fault, const std::string& remedy) {
    return Error{Errc::unsuitable_server,
                 fmt::format("Redis at {}:{} {}", printable(address.host), address.port, fault),
                 remedy};
  };
  const std::string version = info_field(info, "redis_version");
  if (parse_number<int>(version.substr(0, version.find('.'))) < 6) {
    throw refusal("is too old", "use Redis 6 or later");
  }
  const bool standalone = info_field(info, "redis_mode") == "standalone" ||
                          info_field(info, "server_mode") == "standalone";  // Valkey
  if (info_field(info, "role") != "master" || !standalone) {
    throw refusal("is a replica, a sentinel or part of a cluster", "name a standalone primary");
  }
  if (info_field(info, "maxmemory") != "0" &&
      info_field(info, "maxmemory_policy") != "noeviction") {
    throw refusal("may evict a lock that is held", "set `maxmemory-policy noeviction`");
  }
}

Nodes::Nodes(const std::vector<Address>& addresses, Millis timeout) : timeout_{timeout} {
  for (const Address& address : addresses) {
    nodes_.emplace_back().address = address;
  }
}

std::unique_ptr<Connection> Nodes::connect(Node& node) {
  auto connection = std::make_unique<Connection>(node.address, redis::Timeouts{timeout_, timeout_});
  const std::string info = connection->call({"INFO"}).text;
  require_fit_for_locks(node.address, info);
  const std::lock_guard lock{mutex_};
  node.run_id = info_field(info, "run_id");
  for (const Node& other : nodes_) {
    if (&other != &node && other.run_id == node.run_id) {
      throw Error{Errc::config, "two addresses in the Redlock url lead to one server",
                  "list independent servers"};
    }
  }
  return connection;
}

Response Nodes::call(std::size_t node, const Command& command, Millis blocking) {
  auto connection = nodes_[node].idle.take();
  if (!connection) {
    connection = connect(nodes_[node]);
  }
  try {
    Response response = connection->call(command, blocking);
    nodes_[node].idle.put(std::move(connection));
    return response;
  } catch (const Error&) {
    nodes_[node].idle.clear();
    throw;
  }
}

std::size_t Nodes::ask_each(const std::function<void(std::size_t node)>& ask) const {
  std::size_t failures = 0;
  for (std::size_t node = 0; node < size(); ++node) {
    try {
      ask(node);
    } catch (const Error& error) {
      if (size() == 1 || error.code() == Errc::config) {
        throw;
      }
      if (size() - ++failures < quorum()) {
        throw Error{error.code(),
                    fmt::format("no quorum: {} of the {} Redlock servers failed, and last: {}",
                                failures, size(), error.cause()),
                    error.remedy(), error.server_code()};
      }
    }
  }
  return failures;
}

}  // namespace xatm::detail::locks::on_redis
