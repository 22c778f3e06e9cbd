#include "lock/etcd/messages.hpp"

#include <boost/beast/core/detail/base64.hpp>

#include "base/text.hpp"

namespace xatm::detail::locks::etcd {

namespace base64 = boost::beast::detail::base64;

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '\0');
  text.resize(base64::encode(text.data(), bytes.data(), bytes.size()));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  bytes.resize(base64::decode(bytes.data(), text.data(), text.size()).first);
  return bytes;
}

std::int64_t number_in(const Json& message, std::string_view field) {
  const auto* value = message.if_contains(field);
  return value != nullptr && value->is_int64()
             ? value->get_int64()
             : parse_number<std::int64_t>(text_in(message, field)).value_or(0);
}

std::string text_in(const Json& message, std::string_view field) {
  const auto* value = message.if_contains(field);
  return value != nullptr && value->is_string() ? std::string{value->get_string()} : std::string{};
}

const Json& object_in(const Json& message, std::string_view field) {
  static const Json none;
  const auto* value = message.if_contains(field);
  return value != nullptr && value->is_object() ? value->get_object() : none;
}

const boost::json::array& array_in(const Json& message, std::string_view field) {
  static const boost::json::array none;
  const auto* value = message.if_contains(field);
  return value != nullptr && value->is_array() ? value->get_array() : none;
}

Json one_key(std::string_view key) { return {{"key", to_base64(key)}}; }

Json keys_under(std::string prefix) {
  Json keys = one_key(prefix);
  ++prefix.back();
  keys["range_end"] = to_base64(prefix);
  return keys;
}

Json created(Json keys, const char* relation, std::int64_t revision) {
  keys["target"] = "CREATE";
  keys["result"] = relation;
  keys["create_revision"] = std::to_string(revision);
  return keys;
}

Json leased(Json keys, const char* relation, LeaseId lease) {
  keys["target"] = "LEASE";
  keys["result"] = relation;
  keys["lease"] = to_string(lease);
  return keys;
}

Json put(std::string_view key, std::string_view value, LeaseId lease) {
  return {
      {"request_put",
       Json{{"key", to_base64(key)}, {"value", to_base64(value)}, {"lease", to_string(lease)}}}};
}

Json move_to(std::string_view key, LeaseId lease) {
  return {{"request_put",
           Json{{"key", to_base64(key)}, {"ignore_value", true}, {"lease", to_string(lease)}}}};
}

Json nested(Json transaction) { return {{"request_txn", std::move(transaction)}}; }

Json get(Json keys) { return {{"request_range", std::move(keys)}}; }

Json transaction(boost::json::array conditions, boost::json::array then,
                 boost::json::array otherwise) {
  return {{"compare", std::move(conditions)},
          {"success", std::move(then)},
          {"failure", std::move(otherwise)}};
}

bool succeeded(const Json& transaction_reply) {
  const auto* value = transaction_reply.if_contains("succeeded");
  return value != nullptr && *value == boost::json::value(true);
}

std::vector<Entry> entries_in(const Json& transaction_reply) {
  std::vector<Entry> entries;
  for (const auto& response : array_in(transaction_reply, "responses")) {
    for (const auto& item : array_in(object_in(response.as_object(), "response_range"), "kvs")) {
      const Json& entry = item.as_object();
      entries.push_back({from_base64(text_in(entry, "key")), from_base64(text_in(entry, "value")),
                         number_in(entry, "create_revision"), LeaseId{number_in(entry, "lease")}});
    }
  }
  return entries;
}

}  // namespace xatm::detail::locks::etcd
