#include "flex/tickets/table.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace xatm::detail {

TableSet TicketTable::definition() const {
  if (dialect_ == Dialect::mysql) {
    return {"tickets",
            1,
            {"CREATE TABLE IF NOT EXISTS xatm_request_ticket (job VARCHAR(32) NOT NULL, id "
             "VARCHAR(32) NOT NULL, state SMALLINT NOT NULL, expires BIGINT NOT NULL, forget "
             "BIGINT NOT NULL, result MEDIUMBLOB, PRIMARY KEY (job, id), KEY (job, forget)) "
             "ENGINE = InnoDB CHARACTER SET ascii COLLATE ascii_bin"}};
  }
  return {"tickets",
          1,
          {"CREATE TABLE IF NOT EXISTS xatm_request_ticket (job VARCHAR(32) NOT NULL, id "
           "VARCHAR(32) NOT NULL, state SMALLINT NOT NULL, expires BIGINT NOT NULL, forget BIGINT "
           "NOT NULL, result BYTEA, PRIMARY KEY (job, id))",
           "CREATE INDEX IF NOT EXISTS xatm_request_ticket_forget ON xatm_request_ticket (job, "
           "forget)"}};
}

void TicketTable::add(const Branch& branch, const std::string& ticket,
                      const flex::TicketTerms& terms) const {
  using std::chrono::microseconds;
  branch.exec(sql("INSERT INTO xatm_request_ticket (job, id, state, expires, forget) VALUES (?, ?, "
                  "0, {now} + ?, {now} + ?)"),
              job_, ticket, microseconds{terms.valid_for}.count(),
              microseconds{terms.valid_for + terms.kept_for}.count());
}

bool TicketTable::claim(const Branch& branch, const std::string& ticket) const {
  // Neither needs escaping. On Oracle's MySQL values travel in variables, which the work could
  // read.
  return branch.exec(
             sql(fmt::format("UPDATE xatm_request_ticket SET state = 1 WHERE job = '{}' AND "
                             "id = '{}' AND state = 0 AND expires > {{now}}",
                             job_, ticket))) == 1;
}

void TicketTable::keep_result(const Branch& branch, const std::string& ticket,
                              std::string_view result) const {
  branch.exec(sql("UPDATE xatm_request_ticket SET result = ? WHERE job = ? AND id = ?"),
              as_bytes(result), job_, ticket);
}

std::optional<TicketRow> TicketTable::close(const Branch& branch, const std::string& ticket) const {
  if (dialect_ == Dialect::mysql) {
    // InnoDB shows a commit a moment before it is on disk. A write makes our own commit flush it,
    // and `expires` no longer counts for a ticket that has been closed.
    branch.exec(
        sql("UPDATE xatm_request_ticket SET expires = expires - 1 WHERE job = ? AND id = ?"), job_,
        ticket);
  }
  branch.exec(
      sql("UPDATE xatm_request_ticket SET state = 2 WHERE job = ? AND id = ? AND state = 0"), job_,
      ticket);
  const Result rows = branch.query(
      sql("SELECT state, result FROM xatm_request_ticket WHERE job = ? AND id = ? FOR UPDATE"),
      job_, ticket);
  if (rows.empty()) {
    return std::nullopt;
  }
  TicketRow row{static_cast<TicketState>(rows[0][0].as<std::uint8_t>()), std::nullopt};
  if (const auto result = rows[0][1].as<std::optional<Bytes>>()) {
    row.result = as_text(*result);
  }
  return row;
}

void TicketTable::prune(const Branch& branch, std::size_t most) const {
  // By key, because on MySQL a DELETE of a range would also lock the live tickets beside it.
  std::vector<Values> keys;
  for (const Row& row : branch.query(sql("SELECT id FROM xatm_request_ticket WHERE job = ? AND "
                                         "forget < {now} ORDER BY forget LIMIT ") +
                                         std::to_string(most),
                                     job_)) {
    keys.push_back({job_, row[0]});
  }
  branch.exec_many(sql("DELETE FROM xatm_request_ticket WHERE job = ? AND id = ?"), keys);
}

std::string TicketTable::sql(std::string_view text) const {
  const char* now = dialect_ == Dialect::mysql
                        ? "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6))"
                        : "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000 AS BIGINT)";
  return with_placeholders(dialect_, fmt::format(fmt::runtime(text), fmt::arg("now", now)));
}

}  // namespace xatm::detail
