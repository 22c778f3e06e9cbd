#include "redis/connection.hpp"

#include <fmt/format.h>
#include <hiredis.h>

#include <array>
#include <span>

#include "base/text.hpp"

namespace xatm::detail::redis {
namespace {

struct FreeReply {
  void operator()(redisReply* reply) const noexcept { freeReplyObject(reply); }
};
using OwnedReply = std::unique_ptr<redisReply, FreeReply>;

/// A server at `maxclients` says this in answer to whatever comes first.
bool is_at_maxclients(std::string_view message) {
  return message.find("ERR max number of clients") != std::string_view::npos;
}

void send_command(net::Stream& stream, const Command& command, const net::Wait& wait) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string& word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  char* formatted = nullptr;
  const auto size = redisFormatCommandArgv(&formatted, static_cast<int>(words.size()), words.data(),
                                           sizes.data());
  if (size < 0) {
    throw std::bad_alloc{};
  }
  const std::unique_ptr<char, void (*)(char*)> owned{formatted, redisFreeCommand};
  stream.write({formatted, static_cast<std::size_t>(size)}, wait);
}

OwnedReply receive_reply(net::Stream& stream, redisReader& reader, const net::Wait& wait) {
  std::array<char, 16'384> chunk{};
  void* reply = nullptr;
  while (reply == nullptr) {
    const std::size_t size = stream.read_some(chunk, wait);
    if (size == 0) {
      throw net::Failure{"the server closed the connection"};
    }
    if (redisReaderFeed(&reader, chunk.data(), size) != REDIS_OK ||
        redisReaderGetReply(&reader, &reply) != REDIS_OK) {
      throw net::Failure{&reader.errstr[0]};
    }
  }
  return OwnedReply{static_cast<redisReply*>(reply)};
}

// NOLINTNEXTLINE(misc-no-recursion): hiredis bounds the depth
Response to_response(const redisReply& reply) {
  Response response{.number = reply.integer};
  if (reply.str != nullptr) {
    response.text.assign(reply.str, reply.len);
  }
  for (const redisReply* element : std::span{reply.element, reply.elements}) {
    response.items.push_back(to_response(*element));
  }
  return response;
}

}  // namespace

void Connection::Free::operator()(redisReader* reader) const noexcept { redisReaderFree(reader); }

Connection::Connection(const Address& address, Timeouts timeouts)
    : server_{net::to_string({address.host, address.port})},
      reply_timeout_{timeouts.reply},
      reader_{redisReaderCreate()} {
  if (!reader_) {
    throw std::bad_alloc{};
  }
  try {
    stream_.emplace(net::Endpoint{address.host, address.port}, address.tls,
                    Clock::now() + timeouts.connect);
  } catch (const net::Failure& failure) {
    throw Error{Errc::unreachable,
                fmt::format("cannot connect to Redis at {}: {}", server_, failure.what()),
                address.tls
                    ? "check that the server is running with TLS, and the url's host, port and ca"
                    : "check that the server is running, and the url's host and port"};
  }
  log_in(address);
}

void Connection::log_in(const Address& address) {
  if (address.password) {
    try {
      call({"AUTH", address.user.empty() ? "default" : address.user, *address.password});
    } catch (const Error& error) {
      if (error.server_code().empty() || is_at_maxclients(error.cause())) {
        throw;
      }
      // A server that does not know the command quotes its arguments.
      throw refusal("WRONGPASS the user or the password was not accepted");
    }
  }
  if (address.database != 0) {
    call({"SELECT", std::to_string(address.database)});
  }
}

Response Connection::call(const Command& command, Millis blocking) {
  if (!stream_) {
    throw lost("it is closed");
  }
  OwnedReply reply;
  try {
    // Each half has its own time, so that a pause of this process between them uses none of it.
    send_command(*stream_, command, {Clock::now() + reply_timeout_});
    reply = receive_reply(*stream_, *reader_, {Clock::now() + reply_timeout_ + blocking});
  } catch (const net::Failure& failure) {
    throw lost(failure.what());
  }
  Response response = to_response(*reply);
  if (reply->type == REDIS_REPLY_ERROR) {
    throw refusal(response.text);
  }
  return response;
}

bool Connection::hung_up() const { return !stream_ || stream_->hung_up(); }

// Closed at once, or a late reply would be taken for that of the next command.
Error Connection::lost(std::string_view detail) {
  Error error{Errc::connection_lost,
              fmt::format("lost the connection to Redis at {}: {}", server_, detail),
              "check the server, the network, and whether it needs TLS or a client's certificate"};
  stream_.reset();
  return error;
}

Error Connection::refusal(const std::string& message) const {
  const std::string code = message.substr(0, message.find(' '));
  const std::string cause = fmt::format("Redis at {} says: {}", server_, printable(message));
  if (code == "NOAUTH" || code == "WRONGPASS" || code == "NOPERM") {
    return {Errc::access_denied, cause, "check the user, the password and the user's ACL", code};
  }
  if (is_at_maxclients(message)) {
    return {Errc::unreachable, cause, "raise the server's maxclients, or close other clients",
            code};
  }
  if (code == "LOADING" || code == "BUSY") {
    return {Errc::unreachable, cause, "wait until the server is ready", code};
  }
  return {Errc::statement, cause, "see the server's log, its memory and its disk", code};
}

}  // namespace xatm::detail::redis
