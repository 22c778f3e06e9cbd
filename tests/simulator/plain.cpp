#include "simulator/plain.hpp"

#include <xatm/error.hpp>

namespace xatm::simulator {

using namespace std::chrono_literals;

std::unique_ptr<ResourceSession> PlainServer::connect() {
  return std::make_unique<PlainSession>(*this);
}

void PlainServer::require_empty() const {
  if (!listed_.empty()) {
    Story::break_promise(listed_.begin()->first + " is listed for ever");
  }
}

void PlainServer::request(const std::function<void()>& deed) {
  story_.step(Stakes::high);
  if (story_.strikes(Fault::request_late)) {
    story_.start(process_, [this, deed] {
      story_.sleep(story_.some_time(1s));
      deed();
    });
  } else if (!story_.strikes(Fault::request_lost)) {
    deed();
    story_.step(Stakes::high);
    if (!story_.strikes(Fault::reply_lost)) {
      return;
    }
  }
  throw std::runtime_error{"there was no reply"};
}

// The checker hears what it was told, which must agree with the other branches.
void PlainServer::finish(const std::string& branch, State told) {
  const auto found = listed_.find(branch);
  if (found == listed_.end()) {
    return;
  }
  const Xid xid = parse_xid(branch).value();
  story_.tell("{} is told its ending on the plain resource", name(xid.transaction));
  checker_.note(xid, told);
  if (found->second == Ending::as_told && story_.strikes(Fault::ended_by_itself)) {
    found->second = static_cast<Ending>(1 + story_.pick(4));
  }
  if (found->second == Ending::as_told) {
    listed_.erase(found);
  } else if (found->second !=
             (told == State::committed ? Ending::committed : Ending::rolled_back)) {
    checker_.note_contradiction(xid.transaction);
  }
}

PlainSession::Vote PlainSession::prepare(const std::string& branch) {
  if (!has_written_) {
    server_.story_.see(Sight::voted_read_only);
    return Vote::read_only;
  }
  if (server_.story_.strikes(Fault::vote_refused)) {
    throw Error{Errc::serialization, "the vote is no", ""};
  }
  server_.request([&server = server_, branch] {
    if (&server.story_.process() == &server.process_) {
      server.story_.see(Sight::prepared_unfenced);
    }
    server.listed_[branch] = Ending::as_told;
    server.checker_.note(parse_xid(branch).value(), State::prepared);
  });
  return Vote::prepared;
}

PlainSession::Ending PlainSession::finish(const std::string& branch, State told) {
  const auto ending = std::make_shared<Ending>();
  server_.request([&server = server_, branch, told, ending] {
    server.finish(branch, told);
    *ending = server.listed_.contains(branch) ? server.listed_.at(branch) : Ending::as_told;
  });
  return *ending;
}

std::vector<std::string> PlainSession::recover() {
  server_.story_.step(Stakes::low);
  if (server_.story_.strikes(Fault::request_lost, Stakes::low)) {
    throw std::runtime_error{"there was no reply"};
  }
  std::vector<std::string> branches;
  for (const auto& entry : server_.listed_) {
    branches.push_back(entry.first);
  }
  server_.story_.step(Stakes::low);
  return branches;
}

void PlainSession::forget(const std::string& branch) {
  server_.request([&server = server_, branch] {
    server.story_.see(Sight::forgotten);
    server.listed_.erase(branch);
  });
}

}  // namespace xatm::simulator
