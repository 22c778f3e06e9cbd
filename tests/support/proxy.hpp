#pragma once

#include <netdb.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "support/descriptor.hpp"
#include "support/sandbox.hpp"
#include "support/trap.hpp"

namespace xatm::test {

using Milliseconds = std::chrono::duration<double, std::milli>;

/// Bytes on their way through a proxy. None means that the sender has closed.
struct Passage {
  enum class Direction : std::uint8_t { to_server, to_client };

  int connection = 0;
  Direction direction = Direction::to_server;
  std::string bytes{};
  std::chrono::steady_clock::time_point entered{};
  std::chrono::steady_clock::time_point left{};
};

/// A loopback relay to one server, which can inject faults at chosen messages, delay what passes,
/// and show it to a listener. It can only match text while TLS is off.
class Proxy {
 public:
  /// Called on the connection's thread, just before the bytes leave. It must not throw.
  using Tap = std::function<void(const Passage&)>;

  /// To the sandbox's server.
  explicit Proxy(Server server) : Proxy{server, "127.0.0.1", port_of(server)} {}
  /// @throws std::runtime_error  if `host` has no address.
  Proxy(Server server, const std::string& host, std::uint16_t port, Tap tap = {});
  /// Cuts every connection.
  ~Proxy();

  [[nodiscard]] std::uint16_t port() const noexcept { return port_; }

  /// Matches are counted from now. The trap lives as long as the proxy.
  Trap& set(Fault fault);
  /// A trap that only counts the messages containing `text`.
  Trap& watch(std::string text) { return on_every(std::move(text), Effect::pass); }
  Trap& on_every(std::string text, Effect effect) {
    return set({.text = std::move(text), .effect = effect, .nth = Fault::every});
  }
  /// Each strikes at the first message that contains `text`.
  Trap& hold(std::string text, Moment moment = Moment::before) {
    return set({std::move(text), moment, Effect::hold});
  }
  Trap& cut(std::string text, Moment moment = Moment::before, std::function<void()> action = {}) {
    return set({std::move(text), moment, Effect::cut, 1, std::move(action)});
  }

  /// As on a longer network, bytes that enter from now on take half of `round_trip` each way, and
  /// do not wait for those ahead of them to arrive. A reply that a fault stops is neither delayed
  /// nor tapped.
  void set_delay(Milliseconds round_trip) { one_way_ = round_trip / 2; }

  /// How many connections it has accepted.
  [[nodiscard]] int connections() const;

  /// Closes every connection and each new one, as a broken network would, until reconnect().
  void disconnect();
  void reconnect();
  /// Closes every connection and refuses new ones for good, as a server that has gone would.
  void go_down();

 private:
  struct Link {
    int number = 0;
    Descriptor client;
    Descriptor server;
    std::thread thread;
  };

  void accept_all();
  void serve(Link& link);
  bool connect(Link& link);
  void relay(const Link& link);
  [[nodiscard]] Passage admit(const Link& link, Passage::Direction direction) const;
  bool deliver(const Link& link, Passage& passage);
  bool forward_message(const Link& link, std::string& message);
  std::vector<Trap*> traps_for(std::string_view message);
  static bool strike(Trap& trap, const Link& link, std::string& data);
  static void wait_for_server_or_release(const Trap& trap, const Link& link);

  const Server server_;
  const std::shared_ptr<addrinfo> addresses_;
  const Tap tap_;
  std::atomic<Milliseconds> one_way_{};
  Descriptor listener_;
  std::uint16_t port_ = 0;
  mutable std::mutex mutex_;  // guards the rest, and the closing of a link's descriptors
  std::list<Trap> traps_;
  std::list<Link> links_;
  int connections_ = 0;
  bool disconnected_ = false;
  std::thread acceptor_;
};

}  // namespace xatm::test
