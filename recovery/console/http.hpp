#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <xatm/error.hpp>

#include "arguments.hpp"

namespace xatm::cli {

struct Request {
  std::string method;
  std::string path;  ///< Without its query.
  std::string host;
  std::optional<std::string> origin;
  std::string authorization;
  std::string content_type;
  std::string body;
  std::string peer;
};

struct Response {
  unsigned status = 200;
  std::string content_type;
  std::shared_ptr<const std::string> body;
};

[[nodiscard]] Response failure(unsigned status, const Error& error);

/// Each lane is one thread, on which requests take turns.
enum class Lane : std::uint8_t { network, scans, actions };

struct Handling {
  Lane lane = Lane::network;
  std::function<Response()> respond;
};

/// An HTTP server with the limits that docs/operations/console.md states.
class HttpServer {
 public:
  /// Listens at once.
  /// @throws Error  Errc::usage
  explicit HttpServer(const ServeArguments& arguments);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] bool is_on_loopback() const;
  /// Where it listens: "http://127.0.0.1:7437".
  [[nodiscard]] std::string url() const;
  /// Whether its certificate is for that host.
  [[nodiscard]] bool is_certified_as(const std::string& host) const;

  /// Until SIGTERM or SIGINT. `route` runs on the network's lane, and must not block.
  void run(const std::function<Handling(const Request&)>& route);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace xatm::cli
