#include "batch/blame.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <string_view>
#include <system_error>

#include "base/text.hpp"

namespace xatm::detail {
namespace {

constexpr std::array<std::string_view, 6> data_sqlstate_classes{
    "21",  // cardinality violation
    "22",  // data exception
    "23",  // integrity constraint violation
    "44",  // WITH CHECK OPTION violation
    "45",  // unhandled user-defined exception
    "P0",  // PL/pgSQL's RAISE EXCEPTION, ASSERT and INTO STRICT
};

// By number, since MySQL files many of these under HY000, and a wrong column count under class 21.
constexpr auto data_mysql_errors = std::to_array<unsigned>({
    1022, 1062, 1169, 1586, 1761, 1762, 1859,  // a duplicate key
    1216, 1217, 1451, 1452,                    // a foreign key
    1048, 1263,                                // NOT NULL
    1369, 3819, 4025,                          // a CHECK, of a view, MySQL or MariaDB
    1264, 1365, 1441, 1690, 1916,              // out of range, or division by zero
    1118, 1265, 1406,                          // too long
    1292, 1299, 1366, 1367, 1411, 1525, 1918,  // not of the type
    1300, 1977, 3854, 3988,                    // not in the character set
    1416, 3037, 3140, 3141, 3156, 3157,        // bad geometry or JSON
    1526, 1748,                                // in no partition
    1172, 1242, 1329,                          // several rows, or none, where one is needed
    1643, 1644,                                // SIGNAL
});

bool is_data_code(std::string_view code) {
  constexpr std::size_t sqlstate_size = 5;
  if (code.size() == sqlstate_size) {
    return std::ranges::count(data_sqlstate_classes, code.substr(0, 2)) > 0;
  }
  return std::ranges::count(data_mysql_errors, parse_number<unsigned>(code).value_or(0)) > 0;
}

}  // namespace

bool is_about_data(const Error& error) {
  return error.code() == Errc::conversion || error.code() == Errc::limit ||
         error.code() == Errc::row_count ||
         (error.code() == Errc::statement && is_data_code(error.server_code()));
}

bool is_rejection(const std::exception& exception) {
  return dynamic_cast<const std::bad_alloc*>(&exception) == nullptr &&
         dynamic_cast<const std::system_error*>(&exception) == nullptr;
}

}  // namespace xatm::detail
