#include "http.hpp"

#include <fmt/format.h>
#include <openssl/x509v3.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
#include <boost/beast/ssl.hpp>
#include <list>

#include "../json.hpp"

namespace xatm::cli {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;
using namespace std::chrono_literals;

constexpr std::uint32_t most_header_bytes = 8 << 10;
constexpr std::uint64_t most_body_bytes = 16 << 10;
constexpr auto request_time = 5s;
constexpr auto response_time = 30s;
constexpr std::size_t most_connections = 256;

constexpr const char* policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src "
    "'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

tcp::endpoint endpoint_of(const std::string& listen) {
  const std::size_t colon = listen.rfind(':');
  std::string host = listen.substr(0, colon);
  std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
  beast::error_code error;
  const auto address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  const auto port = detail::parse_number<std::uint16_t>(listen.substr(colon + 1));
  if (error || !port || colon == std::string::npos) {
    throw Error{Errc::usage, "--listen is not an address and a port",
                "write it as 127.0.0.1:7437 or [::1]:7437"};
  }
  return {address, *port};
}

class Session;

/// What every connection uses, on the network's thread alone.
struct Hub {
  asio::ssl::context tls{asio::ssl::context::tls_server};
  bool has_tls = false;
  std::function<Handling(const Request&)> route;
  std::list<Session*> sessions;  ///< The longest without a request comes first.
  asio::io_context network{1};
  asio::thread_pool scans{1};
  asio::thread_pool actions{1};
};

class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Hub& hub, tcp::socket socket)
      : hub_{hub},
        stream_{std::move(socket), hub.tls},
        place_{hub.sessions.insert(hub.sessions.end(), this)} {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() { hub_.sessions.erase(place_); }

  void start() {
    if (!hub_.has_tls) {
      return read();
    }
    socket().expires_after(request_time);
    stream_.async_handshake(asio::ssl::stream_base::server,
                            [self = shared_from_this()](beast::error_code error) {
                              if (!error) {
                                self->read();
                              }
                            });
  }

  void close() {
    socket().close();
    hub_.sessions.splice(hub_.sessions.end(), hub_.sessions, place_);
  }

 private:
  beast::tcp_stream& socket() { return stream_.next_layer(); }

  template <class Use>
  void on_stream(const Use& use) {
    hub_.has_tls ? use(stream_) : use(socket());
  }

  void read() {
    auto& parser = parser_.emplace();
    parser.header_limit(most_header_bytes);
    parser.body_limit(most_body_bytes);
    socket().expires_after(request_time);
    on_stream([&](auto& stream) {
      http::async_read(stream, buffer_, parser,
                       [self = shared_from_this()](beast::error_code error, std::size_t) {
                         self->handle(error);
                       });
    });
  }

  Request take_request() {
    auto message = parser_.value().release();
    keep_alive_ = message.keep_alive() && message.method() != http::verb::head;
    beast::error_code ignored;
    const std::string_view target = message.target();
    return {message.method_string(),
            std::string{target.substr(0, target.find('?'))},
            message.count(http::field::host) == 1 ? message[http::field::host] : "",
            message.count(http::field::origin) > 0
                ? std::optional<std::string>{message[http::field::origin]}
                : std::nullopt,
            message[http::field::authorization],
            message[http::field::content_type],
            std::move(message.body()),
            socket().socket().remote_endpoint(ignored).address().to_string()};
  }

  void handle(beast::error_code error) {
    if (error) {
      keep_alive_ = false;
      if (error == http::error::header_limit || error == http::error::body_limit ||
          error == http::error::buffer_overflow) {
        write(failure(error == http::error::body_limit ? 413 : 431,
                      {Errc::limit, "the request is too large",
                       "keep its head within 8 KiB, and its body within 16 KiB"}));
      } else if (error.category() == make_error_code(http::error::bad_method).category() &&
                 error != http::error::end_of_stream) {
        write(failure(400,
                      {Errc::usage, "the request is not HTTP: " + error.message(), "correct it"}));
      }
      return;
    }
    hub_.sessions.splice(hub_.sessions.end(), hub_.sessions, place_);
    socket().expires_never();
    const Handling handling = hub_.route(take_request());
    if (handling.lane == Lane::network) {
      return write(handling.respond());
    }
    asio::post(handling.lane == Lane::scans ? hub_.scans : hub_.actions,
               [self = shared_from_this(), respond = handling.respond]() mutable {
                 Response response = respond();
                 asio::io_context& network = self->hub_.network;
                 asio::post(network, [self = std::move(self), response = std::move(response)] {
                   self->write(response);
                 });
               });
  }

  void write(const Response& response) {
    body_ = response.body;
    reply_ = {};
    reply_.result(response.status);
    reply_.set(http::field::content_type, response.content_type);
    reply_.set(http::field::cache_control, "no-store");
    reply_.set("Content-Security-Policy", policy);
    reply_.set("X-Content-Type-Options", "nosniff");
    reply_.set("Referrer-Policy", "same-origin");
    reply_.set("Cross-Origin-Resource-Policy", "same-origin");
    if (reply_.result() == http::status::unauthorized) {
      reply_.set(http::field::www_authenticate, "Bearer");
    }
    reply_.body() = {body_->data(), body_->size()};
    reply_.keep_alive(keep_alive_);
    reply_.prepare_payload();
    socket().expires_after(response_time);
    on_stream([&](auto& stream) {
      http::async_write(stream, reply_,
                        [self = shared_from_this()](beast::error_code error, std::size_t) {
                          self->body_.reset();
                          if (!error && self->keep_alive_) {
                            self->read();
                          }
                        });
    });
  }

  Hub& hub_;
  beast::ssl_stream<beast::tcp_stream> stream_;
  std::list<Session*>::iterator place_;
  beast::flat_buffer buffer_{most_header_bytes + most_body_bytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  bool keep_alive_ = false;
  std::shared_ptr<const std::string> body_;
  http::response<http::span_body<const char>> reply_;
};

}  // namespace

Response failure(unsigned status, const Error& error) {
  return {
      status, "application/json",
      std::make_shared<const std::string>(serialize(json::object{{"error", error_json(error)}}))};
}

struct HttpServer::State {
  Hub hub;
  tcp::acceptor acceptor{hub.network};
  asio::steady_timer pause{hub.network};
  asio::signal_set signals{hub.network, SIGINT, SIGTERM};

  // The connection that has been silent longest gives way, so that slow ones cannot shut others
  // out.
  void accept() {
    acceptor.async_accept([this](beast::error_code error, tcp::socket socket) {
      if (error) {  // such as for want of files
        pause.expires_after(100ms);
        return pause.async_wait([this](beast::error_code /*cancelled*/) { accept(); });
      }
      if (hub.sessions.size() >= most_connections) {
        hub.sessions.front()->close();
      }
      std::make_shared<Session>(hub, std::move(socket))->start();
      accept();
    });
  }
};

HttpServer::HttpServer(const ServeArguments& arguments) : state_{std::make_unique<State>()} {
  Hub& hub = state_->hub;
  const tcp::endpoint endpoint = endpoint_of(arguments.listen);
  hub.has_tls = !arguments.certificate.empty();
  if (!endpoint.address().is_loopback() && !hub.has_tls && arguments.proxy.empty()) {
    throw Error{Errc::usage,
                "beyond loopback the console needs TLS, or its token could be read on the way",
                "add --tls-cert and --tls-key; or, if a proxy provides TLS, --behind-proxy "
                "https://ITS.ADDRESS"};
  }
  try {
    if (hub.has_tls) {
      SSL_CTX_set_min_proto_version(hub.tls.native_handle(), TLS1_2_VERSION);
      hub.tls.use_certificate_chain_file(arguments.certificate);
      hub.tls.use_private_key_file(arguments.key, asio::ssl::context::pem);
    }
  } catch (const boost::system::system_error& error) {
    throw Error{Errc::usage, "cannot use --tls-cert and --tls-key: " + error.code().message(),
                "name a PEM certificate and its key"};
  }
  try {
    state_->acceptor = tcp::acceptor{hub.network, endpoint};
  } catch (const boost::system::system_error& error) {
    throw Error{Errc::usage,
                fmt::format("cannot listen on {}: {}", arguments.listen, error.code().message()),
                "choose another address with --listen; port 0 takes any that is free"};
  }
}

HttpServer::~HttpServer() = default;

bool HttpServer::is_on_loopback() const {
  return state_->acceptor.local_endpoint().address().is_loopback();
}

std::string HttpServer::url() const {
  const tcp::endpoint endpoint = state_->acceptor.local_endpoint();
  const std::string host =
      endpoint.address().is_unspecified() ? "localhost" : endpoint.address().to_string();
  return fmt::format("{}://{}:{}", state_->hub.has_tls ? "https" : "http",
                     host.find(':') == std::string::npos ? host : '[' + host + ']',
                     endpoint.port());
}

bool HttpServer::is_certified_as(const std::string& host) const {
  X509* certificate = SSL_CTX_get0_certificate(state_->hub.tls.native_handle());
  return certificate != nullptr && !host.starts_with('.') &&
         (X509_check_host(certificate, host.c_str(), host.size(), 0, nullptr) == 1 ||
          X509_check_ip_asc(certificate, host.c_str(), 0) == 1);
}

void HttpServer::run(const std::function<Handling(const Request&)>& route) {
  Hub& hub = state_->hub;
  hub.route = route;
  state_->signals.async_wait(
      [&](beast::error_code /*none*/, int /*signal*/) { hub.network.stop(); });
  state_->accept();
  hub.network.run();
  for (asio::thread_pool* lane : {&hub.scans, &hub.actions}) {  // what has begun is finished
    lane->stop();
    lane->join();
  }
}

}  // namespace xatm::cli
