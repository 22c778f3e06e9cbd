#include "lock/etcd/gateway.hpp"

#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <thread>

#include "base/text.hpp"
#include "lock/backend.hpp"
#include "lock/etcd/messages.hpp"

namespace xatm::detail::locks::etcd {
namespace {

enum class GrpcStatus : std::int64_t {
  invalid_argument = 3,  // which is also etcd's answer to a wrong or missing password
  not_found = 5,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  unauthenticated = 16,
};

Error etcd_refusal(const Member& member, const Json& failure) {
  const std::int64_t code = number_in(failure, "code") + number_in(failure, "grpc_code");
  const std::string cause =
      fmt::format("etcd at {} says: {}", to_string(member), printable(text_in(failure, "message")));
  const auto error = [&](Errc kind, const char* remedy) {
    return Error{kind, cause, remedy, std::to_string(code)};
  };
  switch (GrpcStatus{code}) {
    case GrpcStatus::invalid_argument:
    case GrpcStatus::permission_denied:
    case GrpcStatus::failed_precondition:
    case GrpcStatus::unauthenticated:
      return error(Errc::access_denied,
                   "check the url's user and password, and that the user may read and write the "
                   "prefix xatm/");
    case GrpcStatus::resource_exhausted:
      return error(Errc::statement, "see `etcdctl alarm list`, and compact the cluster's history");
    default:
      return error(Errc::unreachable, "a quorum is needed: check that most members are running");
  }
}

/// A call that etcd treats as a stream has its reply, or its failure, one level down.
Json parse_etcd_reply(const Member& member, const std::string& body) {
  boost::system::error_code ignored;
  const boost::json::value parsed = boost::json::parse(body, ignored);
  const Json reply = parsed.is_object() ? parsed.get_object() : Json{};
  for (const Json* failure : {&reply, &object_in(reply, "error")}) {
    if (failure->contains("message")) {
      throw etcd_refusal(member, *failure);
    }
  }
  for (const Json* result : {&reply, &object_in(reply, "result")}) {
    if (result->contains("header")) {
      return *result;
    }
  }
  if (body.starts_with("CommonName of client")) {  // It comes as plain text, with no code.
    throw Error{Errc::config,
                fmt::format("etcd at {} has authentication on, and its JSON gateway then refuses a "
                            "client's certificate that has a CommonName",
                            to_string(member)),
                "give cert= a certificate whose subject has no CN, and put the user and password "
                "in the url"};
  }
  constexpr std::size_t shown = 100;
  throw Error{Errc::unsuitable_server,
              fmt::format("{} does not answer as etcd's JSON gateway: {}", to_string(member),
                          printable(one_line(body.substr(0, shown)))),
              "name the client port of etcd 3.4 or later, with etcds:// if it has TLS"};
}

}  // namespace

Gateway::Gateway(Cluster cluster, Millis timeout)
    : cluster_{std::move(cluster)},
      tls_{cluster_.tls ? load_tls(*cluster_.tls) : nullptr},
      timeout_{timeout},
      idle_(cluster_.members.size()) {}

Json Gateway::call(const std::string& path, const Json& request) {
  const std::size_t count = cluster_.members.size();
  const std::size_t first = favourite_;
  std::optional<Error> telling;
  for (std::size_t tried = 0; tried < count; ++tried) {
    const std::size_t member = (first + tried) % count;
    try {
      Json reply = call_member(member, path, request);
      favourite_ = member;
      return reply;
    } catch (const Error& error) {
      const bool members_own = is_outage(error) || error.code() == Errc::unsuitable_server;
      if (!members_own || error.server_code() == not_found) {
        throw;
      }
      idle_[member].clear();
      if (!telling || !error.server_code().empty()) {
        telling = error;
      }
    }
  }
  if (count == 1 || !is_outage(*telling)) {
    throw Error{*telling};
  }
  throw Error{Errc::unreachable, "no quorum of etcd's members answers: " + telling->cause(),
              telling->remedy(), telling->server_code()};
}

Json Gateway::call_member(std::size_t member, const std::string& path, const Json& request) {
  if (!cluster_.login) {
    return exchange(member, path, request, {});
  }
  if (const std::string known = token(); !known.empty()) {
    try {
      return exchange(member, path, request, known);
    } catch (const Error& error) {  // A token expires, and does not outlive a restart.
      if (error.code() != Errc::access_denied) {
        throw;
      }
    }
  }
  const Json login{{"name", cluster_.login->user}, {"password", cluster_.login->password}};
  const std::string fresh = text_in(exchange(member, "auth/authenticate", login, {}), "token");
  {
    const std::lock_guard lock{mutex_};
    token_ = fresh;
  }
  return exchange(member, path, request, fresh);
}

Json Gateway::exchange(std::size_t member, const std::string& path, const Json& request,
                       const std::string& token) {
  const Deadline deadline = Clock::now() + timeout_;
  auto connection = idle_[member].take();
  if (!connection) {
    connection = std::make_unique<Http>(cluster_.members[member], tls_, deadline);
  }
  const std::string body = connection->post({"/v3/" + path, serialize(request), token, deadline});
  idle_[member].put(std::move(connection));
  return parse_etcd_reply(cluster_.members[member], body);
}

void Gateway::watch(const Json& request, Deadline deadline,
                    const std::function<bool()>& interrupted) {
  // A watch that fails at once must not turn its caller's loop into a flood.
  const Deadline earliest = std::min(deadline, Clock::now() + Millis{50});
  try {
    Http connection{cluster_.members[favourite_], tls_, deadline};
    // The first line only says that the watch was created.
    const std::string lines =
        connection.post({"/v3/watch", serialize(Json{{"create_request", request}}), token(),
                         deadline, 2, interrupted});
    if (lines.find(R"("events")") != std::string::npos) {
      return;
    }
  } catch (const Error&) {  // The caller's next call finds out whether it matters.
  }
  std::this_thread::sleep_until(earliest);
}

std::string Gateway::token() {
  const std::lock_guard lock{mutex_};
  return token_;
}

}  // namespace xatm::detail::locks::etcd
