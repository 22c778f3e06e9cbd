#include "harness/wiretap.hpp"

#include <algorithm>

namespace xatm::bench {
namespace {

bool is_answered(const RoundTrip& trip) { return trip.received != Instant{}; }

}  // namespace

bool RoundTrip::runs(std::string_view words) const {
  return std::ranges::any_of(statements,
                             [&](const std::string& sql) { return sql.starts_with(words); });
}

test::Proxy::Tap Wiretap::tap(std::string resource, Server server) {
  return [this, name = std::move(resource), server](const test::Passage& passage) {
    hear(name, server, passage);
  };
}

void Wiretap::hear(const std::string& resource, Server server, const test::Passage& passage) {
  const std::scoped_lock lock{mutex_};
  Line& line =
      lines_.try_emplace({resource, passage.connection}, Line{Decoder{server}}).first->second;
  if (passage.bytes.empty()) {
    lines_.erase({resource, passage.connection});
  } else if (passage.direction == test::Passage::Direction::to_server) {
    hear_request(resource, line, passage);
  } else {
    line.decoder.answer(passage.bytes);
    if (line.latest_trip) {
      trips_[*line.latest_trip].answered = passage.entered;
      trips_[*line.latest_trip].received = passage.left;
    }
  }
}

void Wiretap::hear_request(const std::string& resource, Line& line, const test::Passage& passage) {
  const std::vector<std::string> statements = line.decoder.request(passage.bytes);
  if (passage.entered < since_) {
    return;
  }
  // Whatever was sent before an answer arrived did not wait for it.
  if (!line.latest_trip || (is_answered(trips_[*line.latest_trip]) &&
                            trips_[*line.latest_trip].received < passage.entered)) {
    line.latest_trip = trips_.size();
    trips_.push_back(
        {.resource = resource, .connection = passage.connection, .sent = passage.entered});
  }
  std::vector<std::string>& all = trips_[*line.latest_trip].statements;
  all.insert(all.end(), statements.begin(), statements.end());
}

std::vector<RoundTrip> Wiretap::restart(Instant from) {
  const std::scoped_lock lock{mutex_};
  since_ = from;
  for (auto& entry : lines_) {
    entry.second.latest_trip.reset();
  }
  std::erase_if(trips_, [](const RoundTrip& trip) { return !is_answered(trip); });
  return std::exchange(trips_, {});
}

}  // namespace xatm::bench
