#include "act.hpp"

#include <fmt/format.h>

#include "../actions.hpp"
#include "../json.hpp"
#include "../lock/held.hpp"
#include "base/limits.hpp"
#include "lock/key.hpp"

namespace xatm::cli {
namespace {

using namespace detail;
using Lines = std::vector<std::string>;

constexpr std::size_t most_lines = 50;

struct Order {
  std::string action;
  std::string id;
  std::string choice;
  std::string reason;
  std::string confirm;
};

/// Ends an action at the point where it would ask.
struct Previewed {
  Lines consequences;
};

Error bad_order(const std::string& cause) {
  return {
      Errc::usage, cause,
      "send a JSON object with action, id and perhaps choice; then again with confirm and reason"};
}

Order read_order(const std::string& body) {
  boost::system::error_code error;
  const json::value parsed = json::parse(body, error);
  if (error || !parsed.is_object()) {
    throw bad_order("the body is not a JSON object");
  }
  const auto field = [&](const char* name) -> std::string {
    const json::value* value = parsed.get_object().if_contains(name);
    if (value != nullptr && !value->is_string() && !value->is_null()) {
      throw bad_order(fmt::format("{} is not a string", name));
    }
    return value != nullptr && value->is_string() ? std::string{value->get_string()} : "";
  };
  Order order{field("action"), field("id"), field("choice"), field("reason"), field("confirm")};
  require_within("the reason", order.reason.size(), limits::label);
  if (!order.confirm.empty() && order.reason.find_first_not_of(" \t\r\n") == std::string::npos) {
    throw Error{Errc::usage, "the action has no reason", "say why, for the audit trail"};
  }
  return order;
}

std::string digest_of(const Order& order, const Lines& consequences) {
  return to_hex(hash_of(encode(Lines{order.action, order.id, order.choice, encode(consequences)})));
}

ExitStatus unlock(const Actor& actor, locks::Backend* backend, const std::string& key) {
  if (backend == nullptr) {
    throw Error{Errc::usage, "the console has no lock server", "start it with --lock-server URL"};
  }
  locks::require_lock_key(key);
  const auto held = backend->list(key);
  if (held.empty()) {
    throw Refused{fmt::format("the lock '{}' is not held; nothing was changed", key), "look again"};
  }
  Lines costs;
  for (const locks::LockListing& lock : held) {
    std::ranges::move(costs_of_breaking(lock), std::back_inserter(costs));
  }
  actor.person.confirm(costs);
  Job job{actor.context.config};
  record_action(job, scan_job(job), actor.person.entry("unlock", {}, costs.front()));
  for (const locks::LockListing& lock : held) {
    backend->break_lock(lock);
  }
  actor.tell_done(fmt::format("the lock '{}' is broken, and ends within {}", key,
                              format_duration(held.front().record.ttl)));
  return ExitStatus::done;
}

ExitStatus carry_out(const Actor& actor, locks::Backend* backend, const Order& order) {
  if (order.action == "recover") {
    return recover(actor);
  }
  if (order.action == "resolve" && (order.choice == "commit" || order.choice == "rollback")) {
    return resolve(actor, order.id,
                   order.choice == "commit" ? Decision::commit : Decision::rollback);
  }
  if (order.action == "acknowledge") {
    return acknowledge(actor, order.id);
  }
  if (order.action == "retry" || order.action == "dismiss") {
    return rule(actor, {order.id},
                order.action == "retry" ? Parked::Ruling::retry : Parked::Ruling::dismiss);
  }
  if (order.action == "end") {
    return end(actor, order.id);
  }
  if (order.action == "unlock") {
    return unlock(actor, backend, order.id);
  }
  throw bad_order("there is no such action or choice");
}

json::value first_of(Lines lines) {
  if (const std::size_t count = lines.size(); count > most_lines) {
    lines.resize(most_lines);
    lines.push_back(fmt::format("And {} more.", count - most_lines));
  }
  return list(lines, text);
}

json::object outcome_of(const Context& context, locks::Backend* backend, const Request& request) {
  const Order order = read_order(request.body);
  const auto ask = [&](const Lines& consequences) {
    if (consequences.empty()) {
      throw Refused{"that has been done already; nothing was changed", "look again"};
    }
    if (order.confirm.empty()) {
      throw Previewed{consequences};  // NOLINT(*-exception-baseclass): no action may catch it
    }
    if (order.confirm != digest_of(order, consequences)) {
      throw Refused{"the consequences have changed since they were shown; nothing was changed",
                    "read them again"};
    }
  };
  Lines done;
  const Operator person{fmt::format("{} (console, from {})", who_am_i(), request.peer),
                        order.confirm.empty() ? "a preview" : order.reason, ask, ask};
  try {
    const ExitStatus status =
        carry_out({context, person, [&](const Event& event) { done.push_back(event.message); }},
                  backend, order);
    return {{"done", first_of(done)}, {"finished", status == ExitStatus::done}};
  } catch (const Previewed& previewed) {
    return {{"consequences", first_of(previewed.consequences)},
            {"confirm", digest_of(order, previewed.consequences)}};
  }
}

}  // namespace

Response act(const Context& context, locks::Backend* locks, const Request& request) {
  try {
    return {200, "application/json",
            std::make_shared<const std::string>(serialize(outcome_of(context, locks, request)))};
  } catch (const Refused& refusal) {
    return failure(409, refusal);
  } catch (const Error& error) {
    return failure(error.code() == Errc::usage || error.code() == Errc::limit ? 400 : 503, error);
  }
}

}  // namespace xatm::cli
