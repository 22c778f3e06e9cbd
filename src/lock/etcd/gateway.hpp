#pragma once

#include <atomic>
#include <deque>

#include "base/idle.hpp"
#include "lock/etcd/http.hpp"
#include "lock/etcd/messages.hpp"

namespace xatm::detail::locks::etcd {

/// The server code of the Error for a lease that has expired.
inline constexpr std::string_view not_found = "5";
/// The same for a lease that exists already, among other things.
inline constexpr std::string_view failed_precondition = "9";

/// A cluster's v3 API, through the JSON gateway of whichever member answers. Thread-safe.
class Gateway {
 public:
  /// `timeout` is for each member.
  Gateway(Cluster cluster, Millis timeout);

  /// Tries each member once, so the request must be safe to repeat. `path` is as in "kv/txn".
  /// @throws Error  with gRPC's status as the server's code, if the cluster refuses.
  Json call(const std::string& path, const Json& request);

  /// Returns at the watch's first event, at the deadline, or if anything goes wrong.
  void watch(const Json& request, Deadline deadline, const std::function<bool()>& interrupted);

 private:
  Json call_member(std::size_t member, const std::string& path, const Json& request);
  Json exchange(std::size_t member, const std::string& path, const Json& request,
                const std::string& token);
  [[nodiscard]] std::string token();

  const Cluster cluster_;
  const TlsContext tls_;
  const Millis timeout_;
  std::deque<Idle<Http>> idle_;  ///< By member.
  std::atomic<std::size_t> favourite_ = 0;
  std::mutex mutex_;
  std::string token_;
};

}  // namespace xatm::detail::locks::etcd
