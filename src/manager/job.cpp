#include "manager/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "log/hosted/commit_point.hpp"
#include "manager/config_rules.hpp"

namespace xatm::detail {

Job::Job(const Config& config) : config_{config} {
  validate(config);
  // Absolute, so that a later chdir() cannot lead to another log.
  log_settings_ = {std::filesystem::absolute(config.log), config.log_max_mib << 20U,
                   config.reply_timeout};
  const auto pools = std::make_shared<Pool::Group>();
  if (const auto resource = commit_point_of(config)) {
    log_settings_.directory = config.log;
    log_settings_.commit_point = std::make_shared<CommitPoint>(*resource, config, pools);
    log_settings_.space = config.name;
  }
  for (const auto& entry : config.resources) {
    sites_.emplace_back(entry.first, config, alarms_, pools);
  }
}

void Job::finish_connecting() noexcept {
  for (Site& site : sites_) {
    site.connector().finish();
  }
}

Site& Job::site(std::string_view name) {
  require_resource(config_, name);
  return *std::find_if(sites_.begin(), sites_.end(),
                       [&](const Site& site) { return site.name() == name; });
}

void require_resource(const Config& config, std::string_view name) {
  if (config.resources.contains(name)) {
    return;
  }
  std::vector<std::string_view> names;
  for (const auto& entry : config.resources) {
    names.emplace_back(entry.first);
  }
  throw Error{Errc::usage, fmt::format("there is no resource '{}'", printable(name.substr(0, 80))),
              fmt::format("use one of: {}", fmt::join(names, ", "))};
}

}  // namespace xatm::detail
