#pragma once

#include <optional>
#include <string>

#include "http.hpp"

namespace xatm::cli {

/// Decides who may read and act.
class Gate {
 public:
  /// `server` must outlive it.
  /// @throws Error  Errc::usage for a bad proxy address or token.
  Gate(const HttpServer& server, const ServeArguments& arguments);

  /// With the token, in the part that a browser never sends.
  [[nodiscard]] std::string link() const;

  /// Refuses what another site's page has sent, even one whose name now leads here.
  [[nodiscard]] std::optional<Response> refuse_foreign(const Request& request) const;
  [[nodiscard]] std::optional<Response> refuse_stranger(const Request& request) const;

 private:
  [[nodiscard]] bool is_own_host(const std::string& authority) const;

  const HttpServer& server_;
  std::string url_ = server_.url();
  std::string proxy_url_;
  std::string proxy_origin_;
  std::string token_;
};

}  // namespace xatm::cli
