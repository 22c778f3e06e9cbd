#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/clock.hpp"
#include "harness/decoder.hpp"
#include "support/proxy.hpp"

namespace xatm::bench {

/// The name under which the broker's round trips are listed.
inline constexpr const char* broker_resource = "broker";

/// What a client sent without waiting, and the server's whole answer.
struct RoundTrip {
  std::string resource{};
  int connection = 0;  ///< Tells apart those of one resource.
  /// The SQL that it runs, prepared earlier or not, or the names of Redis commands.
  std::vector<std::string> statements{};
  Instant sent{};      ///< By the client.
  Instant answered{};  ///< By the server.
  Instant received{};  ///< By the client.

  /// Whether one of its statements begins with `words`.
  [[nodiscard]] bool runs(std::string_view words) const;
};

/// Reads what passes through a bank's proxies. Thread-safe.
class Wiretap {
 public:
  /// For the proxy in front of `resource`, which this must outlive.
  [[nodiscard]] test::Proxy::Tap tap(std::string resource, Server server);

  void start() { restart(Clock::now()); }
  /// The round trips that were sent and answered since start(), in the order in which they reached
  /// their servers.
  std::vector<RoundTrip> stop() { return restart(Instant::max()); }

 private:
  struct Line {
    Decoder decoder;
    std::optional<std::size_t> latest_trip{};  // of this recording
  };

  void hear(const std::string& resource, Server server, const test::Passage& passage);
  void hear_request(const std::string& resource, Line& line, const test::Passage& passage);
  std::vector<RoundTrip> restart(Instant from);

  std::mutex mutex_;
  std::map<std::pair<std::string, int>, Line> lines_;
  Instant since_ = Instant::max();
  std::vector<RoundTrip> trips_;
};

}  // namespace xatm::bench
