// Many rows by COPY, in its text format.

#include "resource/sql/bulk.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "resource/sql/postgres/connection.hpp"

namespace xatm::detail::postgres {
namespace {

constexpr std::size_t block_bytes = std::size_t{64} << 10U;
constexpr std::size_t longest_row = std::size_t{1} << 30U;

void append_text(std::string& data, std::string_view text) {
  for (const char letter : text) {
    switch (letter) {
      case '\\': data += "\\\\"; break;
      case '\n': data += "\\n"; break;
      case '\r': data += "\\r"; break;
      case '\t': data += "\\t"; break;
      case '\0':
        throw Error{Errc::conversion, "PostgreSQL text cannot hold a NUL character",
                    "store it in a bytea column"};
      default: data += letter;
    }
  }
}

void append_value(std::string& data, const Column& column, const Value& value, const Zone& zone) {
  using Kind = Column::Kind;
  require_fit(column, value, zone);
  const auto* text = std::get_if<std::string>(&value.variant());
  const bool is_bytes = std::holds_alternative<Bytes>(value.variant());
  if (value.is_null()) {
    data += "\\N";
  } else if (column.kind == Kind::bytes) {
    (data += "\\\\x") += to_hex(value.as<std::string>());
  } else if (text != nullptr) {
    append_text(data, *text);
  } else if (column.kind == Kind::bits || (is_bytes && column.kind != Kind::text)) {
    throw Error{Errc::conversion,
                fmt::format("the column '{}' is {}, and would misread {}", printable(column.name),
                            printable(column.type), is_bytes ? "bytes" : "a number"),
                "pass the value as text"};
  } else if (const auto* time = std::get_if<Timestamp>(&value.variant())) {
    data += local_text(*time, zone);
  } else {
    append_text(data, value.as<std::string>());
  }
}

void append_row(std::string& data, const Bulk& bulk, std::size_t row, const Zone& zone) {
  try {
    for (const auto& [column, index] : bulk.fields) {
      append_value(data, *column, bulk.rows[row][index], zone);
      data += '\t';
    }
    data.back() = '\n';
    if (data.size() >= longest_row) {
      throw Error{Errc::limit, "PostgreSQL takes no row of 1 GiB or more", "split it"};
    }
  } catch (const Error& error) {
    throw bulk.at(row, error);
  }
}

/// The last line of a context is "COPY table, line 3, ...". A foreign key is checked at the end,
/// with no such line, but its message holds the key.
std::optional<std::size_t> row_in(std::string_view context) {
  constexpr std::string_view mark = ", line ";
  const std::size_t at = context.find(mark, context.find("COPY "));
  const std::string_view rest =
      at == std::string_view::npos ? "" : context.substr(at + mark.size());
  return parse_number<std::size_t>(rest.substr(0, rest.find_first_not_of("0123456789")));
}

}  // namespace

std::uint64_t PostgresConnection::do_insert(const Bulk& bulk) {
  settle_owed();
  const Zone& now = zone();
  const bool asks_number = needs_number();
  const std::string sql =
      fmt::format("COPY {} FROM STDIN; {}", bulk.target(), asks_number ? number_query : "");
  require_sent(PQsendQuery(handle_.get(), sql.c_str()));
  check_users(read_replies(Author::user));
  try {
    std::string data;
    for (std::size_t row = 0; row < bulk.rows.size(); ++row) {
      append_row(data, bulk, row, now);
      if (data.size() >= block_bytes || row + 1 == bulk.rows.size()) {
        require_sent(PQputCopyData(handle_.get(), data.data(), static_cast<int>(data.size())));
        data.clear();
      }
    }
  } catch (...) {
    if (!broken()) {
      require_sent(PQputCopyEnd(handle_.get(), "the client refused a value"));
      read_replies(Author::user);
    }
    throw;
  }
  require_sent(PQputCopyEnd(handle_.get(), nullptr));
  Replies replies = read_replies(Author::user);
  if (const auto line = row_in(replies.error_context); line && replies.error) {
    replies.error = bulk.at(*line - 1, *replies.error);
  } else if (!replies.error && asks_number) {
    take_number(replies);
  }
  return check_users(replies);
}

}  // namespace xatm::detail::postgres
