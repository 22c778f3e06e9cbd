#include "lessons/locks/incidents.hpp"
#include "lock/backend.hpp"
#include "lock/etcd/lease.hpp"
#include "lock/url.hpp"
#include "redis/connection.hpp"

namespace xatm::bench::locks {
namespace {

constexpr std::chrono::seconds naive_timeout{5};

bool take_on(const detail::locks::etcd::Cluster& cluster, const std::string& name,
             std::chrono::seconds ttl) {
  namespace api = detail::locks::etcd;
  api::Gateway server{cluster, naive_timeout};
  return api::succeeded(server.call(
      "kv/txn",
      api::transaction(boost::json::array{api::created(api::one_key(name), "EQUAL", 0)},
                       boost::json::array{api::put(name, "mine", api::grant_lease(server, ttl))})));
}

bool take_on(const std::vector<detail::redis::Address>& addresses, const std::string& name,
             std::chrono::seconds ttl) {
  const std::string ttl_ms = std::to_string(std::chrono::milliseconds{ttl}.count());
  std::size_t grants = 0;
  for (const detail::redis::Address& address : addresses) {
    try {
      detail::redis::Connection server{address, {naive_timeout, naive_timeout}};
      if (server.call({"SET", name, "mine", "NX", "PX", ttl_ms}).text == "OK") {
        ++grants;
      }
    } catch (const Error& error) {
      if (!detail::locks::is_outage(error)) {
        throw;
      }
    }
  }
  return grants > addresses.size() / 2;
}

}  // namespace

bool take_naively(const std::string& url, const std::string& key, std::chrono::seconds ttl) {
  return std::visit([&](const auto& servers) { return take_on(servers, "naive/" + key, ttl); },
                    detail::locks::parse_lock_url(url));
}

}  // namespace xatm::bench::locks
