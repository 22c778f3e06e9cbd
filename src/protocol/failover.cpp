#include "protocol/failover.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace xatm::detail {
namespace {

using Synchronous = Standbys::Synchronous;

constexpr std::size_t longest_history = 32;

struct StandbyList {
  std::size_t awaited = 1;
  std::vector<std::string> names;
};

/// "a, b", "2 (a, b)", "FIRST 2 (a, b)" or "ANY 2 (a, b)", which the server has already checked.
StandbyList parse_standby_list(std::string_view setting) {
  StandbyList list;
  std::string word;
  bool quoted = false;
  char previous = ' ';
  for (const char letter : std::string{setting} + ' ') {
    if (letter == '"') {
      word += !quoted && previous == '"' ? "\"" : "";
      quoted = !quoted;
    } else if (quoted || std::string_view{",() \t\n\r\f\v"}.find(letter) == std::string::npos) {
      word += letter;
    } else {
      if (!word.empty()) {
        list.names.push_back(std::exchange(word, {}));
      }
      if (letter == '(' && !list.names.empty()) {
        list.awaited = parse_number<std::size_t>(list.names.back()).value_or(0);
        list.names.clear();
      }
    }
    previous = letter;
  }
  return list;
}

bool lists_standby(const std::vector<std::string>& names, std::string_view standby) {
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return name == "*" || equal_but_for_case(name, standby);
  });
}

bool was_synchronous(const Standbys& standbys, const Promotion& promotion) {
  if (standbys.synchronous == Synchronous::none) {
    return false;
  }
  if (promotion.application_name) {
    return lists_standby(standbys.names, *promotion.application_name);
  }
  // One that was not connected lacks the anchor's last write, and is refused for that.
  return standbys.synchronous == Synchronous::all ||
         lists_standby(standbys.names, promotion.cluster_name);
}

}  // namespace

Standbys synchronous_standbys(std::string_view setting, std::span<const WalReceiver> connected) {
  StandbyList list = parse_standby_list(setting);
  std::size_t candidates = 0;
  Synchronous synchronous = Synchronous::all;
  for (const WalReceiver& receiver : connected) {
    const bool listed = lists_standby(list.names, receiver.application_name);
    if (receiver.kind == WalReceiver::Kind::logical) {
      if (listed) {
        return {};  // it can answer in place of a standby
      }
    } else if (listed) {
      ++candidates;
    } else {
      synchronous = Synchronous::named;
    }
  }
  // With a candidate to spare, whether by quorum or by priority, a commit can pass any one by.
  if (list.names.empty() || candidates > list.awaited) {
    return {};
  }
  return {synchronous, std::move(list.names)};
}

bool holds_every_commit(const PrimaryRecord& record, const Primary& seen) {
  // Nothing is known of a primary in between, so only the very next timeline will do.
  const ServerIdentity next{record.server.system, record.server.timeline + 1};
  return seen.server == record.server || (seen.server == next && seen.promotion &&
                                          was_synchronous(record.standbys, *seen.promotion));
}

bool is_news(const LogState& log, DatabaseId database, const std::optional<Primary>& seen) {
  const auto known = log.primaries.find(database);
  if (known == log.primaries.end()) {
    return seen.has_value();
  }
  return !seen || seen->server != known->second.server || seen->standbys != known->second.standbys;
}

void note_anchor_write(PrimaryRecord& record, const AnchorWrite& write) {
  if (record.history.size() >= longest_history) {
    std::vector<AnchorWrite> thinned;
    for (std::size_t index = 0; index < record.history.size(); index += 2) {
      thinned.push_back(record.history[index]);
    }
    record.history = std::move(thinned);
  }
  record.history.push_back(write);
}

// A standby holds a prefix of what its primary wrote, so it has all that came before its anchor.
std::optional<MissingSince> missing_since(const PrimaryRecord& record, const Mark& anchor) {
  const auto& history = record.history;
  if (history.empty()) {
    return std::nullopt;
  }
  const auto held = std::find_if(history.rbegin(), history.rend(), [&](const AnchorWrite& write) {
    return !anchor.lags(write.mark);
  });
  return held != history.rend() ? MissingSince{held->time}
                                : MissingSince{history.front().time, MissingSince::Bound::earlier};
}

std::string to_string(const ServerIdentity& server) {
  return server.timeline == 0 ? server.system
                              : fmt::format("timeline {} of {}", server.timeline, server.system);
}

}  // namespace xatm::detail
