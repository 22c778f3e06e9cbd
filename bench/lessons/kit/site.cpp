#include "lessons/kit/site.hpp"

#include <fmt/core.h>

#include <boost/url/url.hpp>
#include <deque>
#include <map>
#include <random>

#include "base/delay_proxy.hpp"
#include "lessons/kit/cleanup.hpp"
#include "lessons/kit/wiretap.hpp"

namespace xatm::lessons {

/// A job's name and directory. Everything that bears the name goes when this does.
class JobLease {
 public:
  explicit JobLease(std::vector<Databases> databases) : pairs{std::move(databases)} {
    std::filesystem::create_directory(directory);
  }
  JobLease(const JobLease&) = delete;
  JobLease& operator=(const JobLease&) = delete;
  JobLease(JobLease&&) = delete;
  JobLease& operator=(JobLease&&) = delete;
  ~JobLease() {
    for (const Databases& pair : pairs) {
      remove_job(pair, name);
    }
    std::error_code ignored;
    std::filesystem::remove_all(directory, ignored);
  }

  const std::vector<Databases> pairs;
  const std::string name = fmt::format("xabench_{:08x}", std::random_device{}());
  const std::filesystem::path directory =
      std::filesystem::path{bench::sandbox_variable("XATM_SANDBOX")} / name;
};

struct Site::State {
  State(const Servers& servers, const SiteOptions& site_options)
      : options{site_options}, lease{servers.pairs(options.databases / 2)} {}

  /// Where clients of `resource` connect.
  Endpoint route(const std::string& resource, Wire wire, Endpoint server) {
    if (!options.delay) {
      return server;
    }
    const auto proxy = proxies.try_emplace(resource, server.host, server.port, *options.delay,
                                           wiretap.tap(resource, wire));
    server.host = "127.0.0.1";
    server.port = proxy.first->second.port();
    return server;
  }

  void add_pair(const Databases& pair, const std::string& table) {
    const std::string suffix = banks.empty() ? "" : std::to_string(banks.size() + 1);
    const std::string debited = mysql_resource + suffix;
    const std::string credited = postgres_resource + suffix;
    banks.emplace_back(bench::Site{lease.name, pair.mysql, pair.postgres, lease.directory}, table,
                       options.accounts);
    legs.push_back({debited, Leg::Side::debit,
                    fmt::format("UPDATE {} SET cents = cents - ? WHERE id = ?", table)});
    legs.push_back({credited, Leg::Side::credit,
                    fmt::format("UPDATE {} SET cents = cents + $1 WHERE id = $2", table)});
    const Databases& way = routes.emplace_back(Databases{
        route(debited, Wire::mysql, pair.mysql), route(credited, Wire::postgres, pair.postgres)});
    config.resources[debited] = {
        MysqlSession::url(way.mysql), way.mysql.password_env, {}, TimeZone::utc};
    config.resources[credited] = {
        PostgresSession::url(way.postgres), way.postgres.password_env, {}, TimeZone::utc};
  }

  void add_broker() {
    boost::urls::url url{bench::sandbox_variable("XATM_REDIS_URL")};
    url.set_port_number(route(broker_resource, Wire::redis, {.port = url.port_number()}).port);
    config.broker.url.assign(url.data(), url.size());
  }

  const SiteOptions options;
  const JobLease lease;
  Wiretap wiretap;
  std::map<std::string, bench::DelayProxy, std::less<>> proxies;
  std::deque<bench::Bank> banks;  // one for each pair
  std::vector<Databases> routes;
  std::vector<Leg> legs;
  Config config{.name = lease.name, .log = lease.directory / "log"};
};

Site::Site(const Servers& servers, const SiteOptions& options)
    : state_{std::make_unique<State>(servers, options)} {
  for (const Databases& pair : state_->lease.pairs) {
    state_->add_pair(pair, accounts_table());
  }
  state_->add_broker();
}

Site::~Site() = default;

const std::string& Site::name() const { return state_->lease.name; }

std::string Site::table(std::string_view suffix) const {
  return fmt::format("{}_{}", name(), suffix);
}

std::int64_t Site::accounts() const { return state_->options.accounts; }

const std::filesystem::path& Site::directory() const { return state_->lease.directory; }

const std::vector<Leg>& Site::legs() const { return state_->legs; }

Config Site::config() const { return state_->config; }

const Databases& Site::direct() const { return state_->lease.pairs.front(); }

Databases Site::delayed() const { return state_->routes.front(); }

void Site::set_delay(Milliseconds delay) {
  set_delay(broker_resource, delay);
  for (const Leg& leg : legs()) {
    set_delay(leg.resource, delay);
  }
}

void Site::set_delay(std::string_view resource, Milliseconds delay) {
  const auto proxy = state_->proxies.find(resource);
  if (proxy == state_->proxies.end()) {
    throw std::logic_error{fmt::format("the site has no proxy in front of '{}'", resource)};
  }
  proxy->second.set_delay(delay);
}

Wiretap& Site::wiretap() {
  if (state_->proxies.empty()) {
    throw std::logic_error{"a site without a delay has no wiretap"};
  }
  return state_->wiretap;
}

void Site::record(const Transfer& transfer) {
  for (bench::Bank& bank : state_->banks) {
    bank.record(transfer);
  }
}

void Site::check_invariant() {
  for (bench::Bank& bank : state_->banks) {
    bank.check_invariant();
  }
}

}  // namespace xatm::lessons
