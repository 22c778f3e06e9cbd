#include "lock/etcd/http.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>
#include <xatm/error.hpp>

namespace xatm::detail::locks::etcd {
namespace {

namespace http = boost::beast::http;
using boost::system::error_code;

/// A Stream as Beast reads it.
struct ReplySource {
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers, error_code& error) {
    const boost::asio::mutable_buffer buffer = boost::beast::buffers_front(buffers);
    const std::size_t size =
        stream->read_some({static_cast<char*>(buffer.data()), buffer.size()}, wait);
    error = size == 0 ? error_code{boost::asio::error::eof} : error_code{};
    return size;
  }

  /// Beast asks that this exist, and never calls it.
  template <class Buffers>
  std::size_t read_some(const Buffers& buffers);

  net::Stream* stream = nullptr;
  net::Wait wait;
};

}  // namespace

Http::Http(const Member& member, const TlsContext& tls, Deadline deadline)
    : server_{to_string(member)} {
  try {
    stream_.emplace(member, tls, deadline);
  } catch (const net::Failure& failure) {
    throw Error{Errc::unreachable,
                fmt::format("cannot connect to etcd at {}: {}", server_, failure.what()),
                tls ? "check that the server is running with TLS, and the url's host, port and ca"
                    : "check that the server is running, and the url's host and port"};
  }
}

std::string Http::post(const Post& post) {
  constexpr std::uint64_t longest_reply = std::uint64_t{256} << 20U;
  http::request<http::string_body> request{http::verb::post, post.path, 11, post.json};
  request.set(http::field::host, server_);
  request.set("Grpc-Metadata-hasleader", "true");  // A member with no leader then says so at once.
  if (!post.token.empty()) {
    request.set(http::field::authorization, post.token);
  }
  request.prepare_payload();
  std::ostringstream text;
  text << request;

  http::response_parser<http::string_body> parser;
  parser.body_limit(longest_reply);
  std::string& body = parser.get().body();
  const auto has_enough = [&] {
    return post.lines != 0 && std::cmp_greater_equal(std::ranges::count(body, '\n'), post.lines);
  };
  try {
    if (!stream_) {
      throw net::Failure{"the connection is closed"};
    }
    ReplySource source{&*stream_, {post.deadline, post.interrupted}};
    stream_->write(text.view(), source.wait);
    boost::beast::flat_buffer received;
    while (!parser.is_done() && !has_enough()) {
      error_code error;
      http::read_some(source, received, parser, error);
      if (error) {
        throw net::Failure{error.message()};
      }
    }
  } catch (const net::Failure& failure) {
    throw Error{Errc::connection_lost,
                fmt::format("no reply from etcd at {}: {}", server_, failure.what()),
                "check the cluster's health, the network, and whether it needs etcds://"};
  }
  if (!parser.is_done() || !parser.keep_alive()) {
    stream_.reset();
  }
  return std::move(body);
}

bool Http::hung_up() const { return !stream_ || stream_->hung_up(); }

}  // namespace xatm::detail::locks::etcd
