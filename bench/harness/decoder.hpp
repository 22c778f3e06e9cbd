#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/databases.hpp"

namespace xatm::bench {

/// Follows one unencrypted connection from its first byte, just far enough to tell which statements
/// it runs. No client library can listen in on another's connection.
class Decoder {
 public:
  explicit Decoder(Server server) : server_{server} {}

  /// The statements that these bytes from the client complete.
  std::vector<std::string> request(std::string_view bytes);
  void answer(std::string_view bytes);

 private:
  /// Of the first message in `bytes`, if that can be told yet.
  [[nodiscard]] std::optional<std::size_t> message_size(std::string_view bytes) const;
  std::optional<std::string> mysql_statement(std::string_view packet);
  std::optional<std::string> postgres_statement(std::string_view message);
  /// Splits a query into its statements, and puts in those that xatm prepares by name on MySQL.
  void expand(const std::string& query, std::vector<std::string>& statements);

  Server server_;
  std::string unread_;
  std::map<std::string, std::string> prepared_;  // SQL, by name or by the bytes of its id
  std::optional<std::string> being_prepared_;    // MySQL gives the id in its answer
  std::string last_text_;                        // that a variable was set to
};

}  // namespace xatm::bench
