#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <string>
#include <vector>

// The gateway's JSON has bytes in base64 and 64-bit numbers as strings. It leaves out a field that
// is zero or empty, which is how these readers take a missing one.
namespace xatm::detail::locks::etcd {

using Json = boost::json::object;
enum class LeaseId : std::int64_t {};

[[nodiscard]] std::string to_base64(std::string_view bytes);
[[nodiscard]] std::string from_base64(std::string_view text);

[[nodiscard]] std::int64_t number_in(const Json& message, std::string_view field);
[[nodiscard]] std::string text_in(const Json& message, std::string_view field);
[[nodiscard]] const Json& object_in(const Json& message, std::string_view field);
[[nodiscard]] const boost::json::array& array_in(const Json& message, std::string_view field);

[[nodiscard]] inline std::string to_string(LeaseId lease) {
  return std::to_string(static_cast<std::int64_t>(lease));
}

/// Both give the fields that select keys. A prefix ends in '/'.
[[nodiscard]] Json one_key(std::string_view key);
[[nodiscard]] Json keys_under(std::string prefix);

/// Holds if every selected key's create revision is `relation` ("EQUAL", "GREATER", "LESS") to
/// `revision`. A missing key has 0.
[[nodiscard]] Json created(Json keys, const char* relation, std::int64_t revision);
/// The same for the id of its lease.
[[nodiscard]] Json leased(Json keys, const char* relation, LeaseId lease);

/// A transaction's operations.
[[nodiscard]] Json put(std::string_view key, std::string_view value, LeaseId lease);
/// Keeps the key's value.
[[nodiscard]] Json move_to(std::string_view key, LeaseId lease);
[[nodiscard]] Json get(Json keys);
[[nodiscard]] Json nested(Json transaction);

[[nodiscard]] Json transaction(boost::json::array conditions, boost::json::array then,
                               boost::json::array otherwise = {});
[[nodiscard]] bool succeeded(const Json& transaction_reply);

struct Entry {
  std::string key{};
  std::string value{};
  std::int64_t created = 0;
  LeaseId lease{};
};

/// What all the get()s of a transaction found.
[[nodiscard]] std::vector<Entry> entries_in(const Json& transaction_reply);

}  // namespace xatm::detail::locks::etcd
