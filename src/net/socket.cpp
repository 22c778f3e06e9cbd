#include "net/socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cerrno>

#include "base/text.hpp"

namespace xatm::detail::net {

// Asio only connects: a context that was kept would cost each connection three more descriptors.
Socket::Socket(const Endpoint& server, Deadline deadline) {
  using boost::asio::ip::tcp;
  using boost::system::error_code;
  try {
    boost::asio::io_context io{1};
    tcp::socket socket{io};
    const auto addresses = tcp::resolver{io}.resolve(server.host, std::to_string(server.port),
                                                     tcp::resolver::numeric_service);
    error_code outcome = boost::asio::error::timed_out;
    boost::asio::async_connect(
        socket, addresses,
        [&outcome](const error_code& error, const tcp::endpoint&) { outcome = error; });
    io.run_until(deadline);
    if (outcome) {
      throw Failure{outcome.message()};
    }
    socket.set_option(tcp::no_delay{true});
    descriptor_ = UniqueFd{socket.release()};
  } catch (const boost::system::system_error& error) {
    throw Failure{error.code().message()};
  }
  ::fcntl(descriptor_.get(), F_SETFD, FD_CLOEXEC);
}

std::size_t Socket::read_some(std::span<char> buffer, const Wait& wait) {
  for (;; await(POLLIN, wait)) {
    const ssize_t size = ::recv(descriptor_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size >= 0) {
      return static_cast<std::size_t>(size);
    }
  }
}

void Socket::write(std::string_view bytes, const Wait& wait) {
  while (!bytes.empty()) {
    const ssize_t size =
        ::send(descriptor_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(size));
    } else {
      await(POLLOUT, wait);
    }
  }
}

void Socket::await(short event, const Wait& wait) const {
  constexpr Millis slice{100};
  if (errno != EAGAIN && errno != EINTR) {
    throw Failure{errno_text(errno)};
  }
  const Millis left = std::chrono::ceil<Millis>(wait.deadline - Clock::now());
  if (left <= Millis::zero() || (wait.interrupted && wait.interrupted())) {
    throw Failure{"no reply came in time"};
  }
  pollfd socket{descriptor_.get(), event, 0};
  ::poll(&socket, 1, static_cast<int>(std::min(left, slice).count()));
}

bool Socket::readable() const {
  pollfd socket{descriptor_.get(), POLLIN, 0};
  return ::poll(&socket, 1, 0) != 0;
}

}  // namespace xatm::detail::net
