#include "lessons/serialization/workload.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace xatm::bench::serialization {
namespace {

std::int64_t read_one(Transaction& tx, const std::string& resource, const char* column,
                      const std::string& table, std::int64_t customer) {
  const std::string sql = fmt::format("SELECT {} FROM {} WHERE id = {}", column, table,
                                      resource == mysql_resource ? "?" : "$1");
  return tx.on(resource).query(sql, customer)[0][0].as<std::int64_t>();
}

}  // namespace

Anomalies& Anomalies::operator+=(const Anomalies& more) {
  audits += more.audits;
  wrong_audits += more.wrong_audits;
  invoices += more.invoices;
  duplicate_invoices += more.duplicate_invoices;
  return *this;
}

Customers::Customers(Bank& bank, Teller& teller)
    : teller_{teller},
      accounts_table_{bank.accounts_table()},
      invoices_table_{bank.table("invoice")} {
  for (const Endpoint& database : bank.direct().both()) {
    Session session{database};
    session.run(fmt::format("CREATE TABLE {} (id BIGINT PRIMARY KEY, number BIGINT NOT NULL)",
                            invoices_table_));
    session.run(
        fmt::format("INSERT INTO {} SELECT id, 0 FROM {}", invoices_table_, accounts_table_));
    if (database.server == Server::postgres) {
      session.run(fmt::format("VACUUM ANALYZE {}", invoices_table_));
    }
  }
}

Reply Customers::serve(const Level& level, std::int64_t customer, Random& random) {
  switch (std::uniform_int_distribution{0, 5}(random)) {
    case 0: return invoice(level, customer, mysql_resource);
    case 1: return invoice(level, customer, postgres_resource);
    case 2:
    case 3: return audit(level, customer);
    default: return teller_.transfer(level, {.from = customer, .to = customer, .cents = 1});
  }
}

// PostgreSQL comes first, so that its snapshot can be older than what MySQL shows.
Reply Customers::audit(const Level& level, std::int64_t customer) {
  std::int64_t total = 0;
  const auto add_up = [&](Transaction& tx) {
    total = read_one(tx, postgres_resource, "cents", accounts_table_, customer);
    total += read_one(tx, mysql_resource, "cents", accounts_table_, customer);
  };
  if (!teller_.commit(level, add_up, {postgres_resource, mysql_resource})) {
    return {Reply::Kind::aborted};
  }
  const std::scoped_lock lock{mutex_};
  ++anomalies_.audits;
  anomalies_.wrong_audits += total == 2 * opening_cents ? 0 : 1;
  return {};
}

Reply Customers::invoice(const Level& level, std::int64_t customer, const std::string& resource) {
  const bool on_mysql = resource == mysql_resource;
  // A late writer must not turn the number back, or one anomaly would be counted many times.
  const std::string store =
      fmt::format("UPDATE {} SET number = GREATEST(number, {}) WHERE id = {}", invoices_table_,
                  on_mysql ? "?" : "$1", on_mysql ? "?" : "$2");
  std::int64_t number = 0;
  const auto issue = [&](Transaction& tx) {
    const std::int64_t last = read_one(tx, mysql_resource, "number", invoices_table_, customer);
    number =
        1 + std::max(last, read_one(tx, postgres_resource, "number", invoices_table_, customer));
    tx.on(resource).exec(store, number, customer);
  };
  if (!teller_.commit(level, issue, {on_mysql ? postgres_resource : mysql_resource})) {
    return {Reply::Kind::aborted};
  }
  const std::scoped_lock lock{mutex_};
  ++anomalies_.invoices;
  anomalies_.duplicate_invoices += issued_.emplace(customer, number).second ? 0 : 1;
  return {};
}

Anomalies Customers::take_anomalies() {
  const std::scoped_lock lock{mutex_};
  issued_.clear();
  return std::exchange(anomalies_, {});
}

}  // namespace xatm::bench::serialization
