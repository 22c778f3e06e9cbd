#include "admin/parked.hpp"

#include <fmt/format.h>

#include "admin/intervention.hpp"
#include "flex/records/open_runs.hpp"

namespace xatm::detail {
namespace {

constexpr std::size_t longest_parked_id = 400;

std::string_view cost_of_dismissing(Parked::Pattern pattern) {
  switch (pattern) {
    case Parked::Pattern::saga:
      return "Its steps stay as they are: none is run or compensated any more.";
    case Parked::Pattern::tcc:
      return "What it has reserved stays reserved: nothing is confirmed or cancelled any more.";
    case Parked::Pattern::undo:
      return "Its rows stay as they are now, and their images and locks are deleted.";
    case Parked::Pattern::message: return "It is dropped, and never applied.";
    case Parked::Pattern::half_message: return "It is dropped, even if its transaction committed.";
    case Parked::Pattern::notification: return "Its receiver is never told.";
  }
  return "A later release of xatm parked it, and only that can say what is given up.";
}

std::string account_of(const Parked& work) {
  return fmt::format("{} '{}'{}, parked at {} UTC: {}", to_string(work.pattern), work.name,
                     work.label.empty() ? "" : fmt::format(" (\"{}\")", work.label),
                     format_timestamp(work.time), work.reason);
}

/// Those of `ids` that have no ruling yet, without their payloads. Throws unless all may have this.
std::vector<ParkedItem> awaiting_ruling(const Records& records, const std::set<std::string>& ids,
                                        Parked::Ruling ruling) {
  std::vector<ParkedItem> items;
  for (const std::string& id : ids) {
    auto work = id.size() <= longest_parked_id ? tables::parked.get(records, id) : std::nullopt;
    if (!work) {
      throw Error{Errc::usage,
                  fmt::format("nothing is parked as '{}'; nothing was changed", id.substr(0, 300)),
                  "copy a whole id from `xatm status`"};
    }
    if (work->ruling == Parked::Ruling::none) {
      std::string{}.swap(work->payload);
      items.push_back({id, std::move(*work)});
    } else if (work->ruling != ruling) {
      throw Refused{fmt::format("an operator has already chosen to {} {}, and the job may be "
                                "doing so; nothing was changed",
                                to_string(work->ruling), id),
                    "let the job run; if it parks the work again, choose afresh"};
    }
  }
  return items;
}

std::vector<std::string> costs_of(const std::vector<ParkedItem>& items, Parked::Ruling ruling) {
  std::vector<std::string> lines;
  for (const ParkedItem& item : items) {
    lines.push_back(fmt::format("{} is the {}", item.id, account_of(item.work)));
    lines.emplace_back(ruling == Parked::Ruling::dismiss
                           ? cost_of_dismissing(item.work.pattern)
                           : "The job tries it again, now or when it next runs.");
  }
  return lines;
}

std::shared_ptr<Log> log_to_rule_in(Job& job) {
  const Scan scan = scan_job(job);
  require_trust(job, scan);
  if (!scan.state) {
    require_reached(scan);
    throw Error{Errc::usage, "the job has never run, so nothing is parked",
                "check that --config names the right job"};
  }
  require_vouched_for(scan);
  return scan.log;
}

FlexStatus read_flex_status(const Records& records, std::size_t most_listed) {
  FlexStatus status;
  std::vector<ParkedItem> ruled;
  visit_parked(records, "", [&](std::string_view id, Parked work) {
    const bool waits = work.ruling == Parked::Ruling::none;
    if (++(waits ? status.waiting : status.ruled) <= most_listed) {
      std::string{}.swap(work.payload);
      (waits ? status.listed : ruled).push_back({std::string{id}, std::move(work)});
    }
    return Records::Visit::next;
  });
  ruled.resize(std::min(ruled.size(), most_listed - status.listed.size()));
  std::move(ruled.begin(), ruled.end(), std::back_inserter(status.listed));
  status.open_runs = count_open_flex_runs(records);
  return status;
}

}  // namespace

FlexStatus flex_status(const Scan& scan, std::size_t most_listed) {
  FlexStatus status = scan.state ? scan.log->read([&](const Records& records) {
    return read_flex_status(records, most_listed);
  })
                                 : FlexStatus{};
  status.idle_runs = scan.owners.alive.empty() ? status.open_runs : 0;
  return status;
}

std::string_view to_string(Parked::Ruling ruling) {
  switch (ruling) {
    case Parked::Ruling::none: return "none";
    case Parked::Ruling::retry: return "retry";
    case Parked::Ruling::dismiss: return "dismiss";
  }
  return "unknown";
}

void rule_on_parked(Job& job, const std::set<std::string>& ids, Parked::Ruling ruling,
                    const Operator& person) {
  const std::vector<std::string> accepted = log_to_rule_in(job)->read([&](const Records& records) {
    return costs_of(awaiting_ruling(records, ids, ruling), ruling);
  });
  if (ruling != Parked::Ruling::dismiss || accepted.empty()) {
    person.inform(accepted);
  } else {
    person.confirm(accepted);
  }

  // The operator may have taken a while, so look again. One write holds the rulings and their audit
  // entries: a crash leaves all or none.
  std::optional<Refused> refusal;  // the log would hand it back as a plain Error
  log_to_rule_in(job)->write([&](Records& records) {
    std::vector<ParkedItem> items;
    try {
      items = awaiting_ruling(records, ids, ruling);
    } catch (const Refused& error) {
      refusal = error;
      return;
    }
    if (!items.empty() && costs_of(items, ruling) != accepted) {
      refusal.emplace("the parked work changed meanwhile; nothing was changed",
                      "run `xatm status` again");
      return;
    }
    for (const ParkedItem& item : items) {
      Parked work = tables::parked.get(records, item.id).value();
      work.ruling = ruling;
      tables::parked.put(records, item.id, work);
      put_audit(records, person.entry(std::string{to_string(ruling)}, item.id, account_of(work)));
    }
  });
  if (refusal) {
    throw Refused{*refusal};
  }
}

}  // namespace xatm::detail
