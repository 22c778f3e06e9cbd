#include "base/site.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <random>
#include <stdexcept>
#include <xatm/manager.hpp>

#include "log/log.hpp"

namespace xatm::bench {
namespace {

constexpr const char* password_variable = "XATM_ADMIN_PASSWORD";

template <class Session>
Endpoint create_database(const char* port_variable, const char* administrator,
                         const char* existing_database, const std::string& name) {
  Endpoint endpoint{.port = static_cast<std::uint16_t>(std::stoi(sandbox_variable(port_variable))),
                    .user = administrator,
                    .password = sandbox_variable(password_variable),
                    .password_env = password_variable,
                    .database = existing_database};
  Session{endpoint}.run("CREATE DATABASE " + name);
  endpoint.database = name;
  return endpoint;
}

}  // namespace

std::string sandbox_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) {
    throw std::runtime_error{fmt::format(
        "{} is not set; use scripts/bench, or first run: eval \"$(scripts/sandbox up)\"", name)};
  }
  return value;
}

Site Site::create_in_sandbox() {
  // A new name each time, so that nothing an interrupted run left can get in this one's way.
  const std::string name = fmt::format("bench_{:08x}", std::random_device{}());
  Site site;
  site.name = name;
  site.directory = std::filesystem::path{sandbox_variable("XATM_SANDBOX")} / name;
  site.mysql = create_database<MysqlSession>("XATM_MYSQL_PORT", "root", "mysql", name);
  site.postgres =
      create_database<PostgresSession>("XATM_POSTGRES_PORT", "postgres", "postgres", name);
  std::filesystem::create_directory(site.directory);
  return site;
}

Config Site::config() const {
  Config config{.name = name, .log = directory / "log"};
  config.resources[mysql_resource] = {.url = MysqlSession::url(mysql),
                                      .password_env = mysql.password_env,
                                      .time_zone = TimeZone::utc};
  config.resources[postgres_resource] = {.url = PostgresSession::url(postgres),
                                         .password_env = postgres.password_env,
                                         .time_zone = TimeZone::utc};
  return config;
}

Config Site::config_with_broker() const {
  Config settings = config();
  settings.broker.url = sandbox_variable("XATM_REDIS_URL");
  return settings;
}

std::unique_ptr<detail::Log> Site::create_log() const {
  const Config settings = config();
  const Manager first_start{settings};
  return detail::Log::open({settings.log, settings.log_max_mib << 20U, settings.reply_timeout});
}

}  // namespace xatm::bench
