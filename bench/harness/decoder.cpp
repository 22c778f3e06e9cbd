#include "harness/decoder.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/endian/conversion.hpp>

#include "resource/sql/sql_text.hpp"

namespace xatm::bench {
namespace {

// A MySQL packet is a length of 3 bytes, a sequence number that is 0 for a command, and a payload.
constexpr std::size_t mysql_header = 4;
constexpr std::size_t mysql_id_size = 4;
constexpr std::size_t mysql_prepare_ok_size = 12;
constexpr char com_query = 0x03;
constexpr char com_stmt_prepare = 0x16;
constexpr char com_stmt_execute = 0x17;

// A PostgreSQL message is a letter, a length of 4 bytes that counts itself, and a payload. Those
// that open a connection have no letter.
constexpr std::size_t postgres_header = 5;

const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

/// Takes a string and its closing zero off the front.
std::string take_text(std::string_view& bytes) {
  std::string text{bytes.substr(0, bytes.find('\0'))};
  bytes.remove_prefix(std::min(bytes.size(), text.size() + 1));
  return text;
}

/// The text of the literal that follows a character set's name, in quotes or in hexadecimal.
std::string text_at(const detail::Statement& statement, std::size_t index) {
  return statement[index + 1].is({"X"}) ? boost::algorithm::unhex(statement[index + 2].unquoted())
                                        : statement[index + 1].unquoted();
}

/// From "*COUNT\r\n$LENGTH\r\nNAME\r\n". Only the first command of a pipeline is named.
std::vector<std::string> redis_commands(std::string_view bytes) {
  const std::size_t line_end = bytes.find('\n', bytes.find('$'));
  if (!bytes.starts_with('*') || line_end == std::string_view::npos) {
    return {};
  }
  bytes.remove_prefix(line_end + 1);
  return {std::string{bytes.substr(0, bytes.find('\r'))}};
}

}  // namespace

std::optional<std::size_t> Decoder::message_size(std::string_view bytes) const {
  if (server_ == Server::mysql) {
    if (bytes.size() < mysql_header) {
      return std::nullopt;
    }
    return mysql_header + boost::endian::load_little_u24(octets(bytes));
  }
  if (bytes.size() < postgres_header) {
    return std::nullopt;
  }
  const std::size_t letter = bytes.front() == '\0' ? 0 : 1;
  return std::max(postgres_header,
                  letter + boost::endian::load_big_u32(octets(bytes.substr(letter))));
}

std::optional<std::string> Decoder::mysql_statement(std::string_view packet) {
  if (packet.size() <= mysql_header || packet[mysql_header - 1] != 0) {
    return std::nullopt;
  }
  std::string_view argument = packet.substr(mysql_header + 1);
  switch (packet[mysql_header]) {
    case com_query:
      if (argument.starts_with('\0')) {  // Oracle's client says first that there are no attributes
        argument.remove_prefix(std::min<std::size_t>(2, argument.size()));
      }
      return std::string{argument};
    case com_stmt_execute: return prepared_[std::string{argument.substr(0, mysql_id_size)}];
    case com_stmt_prepare: being_prepared_ = argument; return std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<std::string> Decoder::postgres_statement(std::string_view message) {
  std::string_view payload = message.substr(postgres_header);
  std::string first = take_text(payload);
  switch (message.front()) {
    case 'Q': return first;
    case 'B': return prepared_[take_text(payload)];  // `first` is the portal
    case 'P': prepared_[first] = take_text(payload); return std::nullopt;
    default: return std::nullopt;
  }
}

void Decoder::expand(const std::string& query, std::vector<std::string>& statements) {
  const bool mysql = server_ == Server::mysql;
  bool resets = false;
  const auto take = [&](const detail::Statement& statement) {
    if (resets) {
      return;
    }
    if (statement.mentions({"RELEASE_ALL_LOCKS"}) ||
        (statement[0].is({"SET"}) && statement[1].is({"TRANSACTION"}) && !mysql)) {
      resets = true;
      statements.emplace_back("(reset the session)");
    } else if (statement[0].is({"SET"}) && statement[2].text.starts_with("xatm_") &&
               !statement[2].is({"xatm_undo"})) {
      // Oracle's MySQL takes a statement and its values only from variables.
      last_text_ = statement[4].is({"_utf8mb4"}) && statement[2].is({"xatm_sql"})
                       ? text_at(statement, 4)
                       : last_text_;
    } else if (mysql && statement[0].is({"EXECUTE"})) {
      statements.push_back(statement[1].is({"IMMEDIATE"}) ? text_at(statement, 2) : last_text_);
    } else if (!mysql || !statement[0].is({"PREPARE"})) {
      const std::string_view last = statement.tokens.back().text;
      statements.emplace_back(statement[0].text.data(), last.data() + last.size());
    }
  };
  detail::for_each_statement(
      query, {mysql ? detail::Dialect::mysql : detail::Dialect::postgres, mysql}, take);
}

std::vector<std::string> Decoder::request(std::string_view bytes) {
  if (server_ == Server::redis) {
    return redis_commands(bytes);
  }
  std::vector<std::string> statements;
  unread_ += bytes;
  for (auto size = message_size(unread_); size && *size <= unread_.size();
       size = message_size(unread_)) {
    const std::string_view message = std::string_view{unread_}.substr(0, *size);
    if (auto sql =
            server_ == Server::mysql ? mysql_statement(message) : postgres_statement(message)) {
      expand(*sql, statements);
    }
    unread_.erase(0, *size);
  }
  return statements;
}

void Decoder::answer(std::string_view bytes) {
  for (auto size = message_size(bytes); being_prepared_ && size && *size <= bytes.size();
       size = message_size(bytes)) {
    if (*size == mysql_header + mysql_prepare_ok_size && bytes[mysql_header] == 0) {
      prepared_[std::string{bytes.substr(mysql_header + 1, mysql_id_size)}] = *being_prepared_;
      being_prepared_.reset();
    }
    bytes.remove_prefix(*size);
  }
}

}  // namespace xatm::bench
