#pragma once

#include <boost/json.hpp>
#include <optional>
#include <string_view>
#include <vector>
#include <xatm/error.hpp>

#include "base/text.hpp"

namespace xatm::cli {

namespace json = boost::json;

inline json::value text(std::string_view bytes) {
  return json::string{detail::printable_but_for_controls(bytes)};
}

template <class Item, class Convert>
json::value list(const std::vector<Item>& items, const Convert& convert) {
  json::array array;
  for (const Item& item : items) {
    array.push_back(convert(item));
  }
  return array;
}

template <class Item, class Convert>
json::value maybe(const std::optional<Item>& item, const Convert& convert) {
  return item ? json::value(convert(*item)) : json::value();
}

inline json::object error_json(const Error& error) {
  return {{"code", to_string(error.code())},
          {"cause", text(error.cause())},
          {"remedy", text(error.remedy())}};
}

}  // namespace xatm::cli
