#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "servers/fixture.hpp"

namespace xatm::test {

/// A query's rows as "1|a 2|b".
inline std::string rows_in(Database& database, const std::string& sql) {
  Strings rows;
  for (const Strings& row : database.sql().run(sql)) {
    rows.push_back(fmt::to_string(fmt::join(row, "|")));
  }
  return fmt::to_string(fmt::join(rows, " "));
}

inline std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream{file, std::ios::binary}.rdbuf();
  return bytes.str();
}

/// Inserts `row(1)` to `row(count)`, each a list of SQL values.
inline void fill(Database& database, const std::string& table, int count,
                 const std::function<std::string(int)>& row) {
  for (int first = 1; first <= count; first += 5000) {
    Strings rows;
    for (int number = first; number <= std::min(count, first + 4999); ++number) {
      rows.push_back(row(number));
    }
    database.sql().run(fmt::format("INSERT INTO {} VALUES ({})", table, fmt::join(rows, "),(")));
  }
}

}  // namespace xatm::test
