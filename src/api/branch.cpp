#include <fmt/format.h>

#include <algorithm>
#include <xatm/branch.hpp>

#include "base/limits.hpp"
#include "resource/sql/table.hpp"
#include "transaction/branch_state.hpp"

namespace xatm {
namespace {

using detail::SqlConnection;

void validate(std::string_view sql, std::size_t values = 0) {
  // libpq would cut the statement there, and run what is left.
  if (sql.find('\0') != std::string_view::npos) {
    throw Error{Errc::statement, "the SQL holds a NUL character", "pass such data as a value"};
  }
  if (values > detail::limits::parameters) {
    throw Error{Errc::limit,
                fmt::format("the statement was given {} values, and the limit is {}", values,
                            detail::limits::parameters),
                "split it"};
  }
}

using Expected = std::optional<std::uint64_t>;

Error miscount(const SqlConnection& connection, std::uint64_t rows, std::uint64_t expected) {
  return {Errc::row_count,
          fmt::format("the statement on resource '{}' matched {} row{}, not {}",
                      connection.resource(), rows, rows == 1 ? "" : "s", expected),
          "check its values, and what the table holds"};
}

std::uint64_t checked(const SqlConnection& connection, std::uint64_t rows, Expected expected) {
  if (expected && rows != *expected) {
    throw miscount(connection, rows, *expected);
  }
  return rows;
}

std::uint64_t execute(detail::BranchState& branch, std::string_view sql,
                      std::span<const Value> values, Expected expected,
                      const detail::RowSink& sink) {
  std::uint64_t rows = 0;
  branch.attempt([&](SqlConnection& connection) {
    validate(sql, values.size());
    rows = checked(connection, connection.execute(sql, values, sink), expected);
  });
  return rows;
}

/// PostgreSQL tells an id only if it is asked to.
std::string returning_id(SqlConnection& connection, std::string_view sql) {
  std::string text{sql};
  const detail::Lexis lexis = connection.lexis();
  detail::for_each_statement(sql, lexis, [&](const detail::Statement& statement) {
    const std::string table = written_table(statement, lexis.dialect);
    if (lexis.dialect == detail::Dialect::mysql || table.empty() ||
        statement.mentions({"RETURNING"})) {
      return;
    }
    const detail::TableShape shape = read_shape(connection, table);
    const auto id =
        std::ranges::find(shape.columns, detail::Column::Source::counter, &detail::Column::source);
    if (id != shape.columns.end()) {
      const std::string_view last = statement.tokens.back().text;
      text = sql;
      text.insert(static_cast<std::size_t>(last.end() - sql.begin()),
                  " RETURNING " + shape.quote(id->name));
    }
  });
  return text;
}

}  // namespace

std::uint64_t Branch::exec(std::string_view sql, std::span<const Value> values) const {
  return execute(*state_, sql, values, expected_, {});
}

Result Branch::query(std::string_view sql, std::span<const Value> values) const {
  std::vector<Row> rows;
  execute(*state_, sql, values, expected_, [&](Row row) { rows.push_back(std::move(row)); });
  return Result{std::move(rows)};
}

std::vector<Result> Branch::query_all(std::string_view sql, std::span<const Value> values) const {
  std::vector<std::vector<Row>> sets;
  const auto ended = [this] { return as_sql(*state_->connection).yield().result_sets; };
  execute(*state_, sql, values, expected_, [&](Row row) {
    sets.resize(ended() + 1);
    sets.back().push_back(std::move(row));
  });
  sets.resize(ended());
  return {std::make_move_iterator(sets.begin()), std::make_move_iterator(sets.end())};
}

Value Branch::generated_id(std::string_view sql, std::span<const Value> values) const {
  std::optional<Value> id;
  state_->attempt([&](SqlConnection& connection) {
    validate(sql, values.size());
    checked(connection,
            connection.execute(returning_id(connection, sql), values,
                               [&](const Row& row) { id = row[0]; }),
            1);
    if (!id && connection.yield().insert_id == 0) {
      throw Error{
          Errc::usage,
          fmt::format("the statement on resource '{}' generated no id", connection.resource()),
          "insert into a table that counts its ids, or add a RETURNING clause"};
    }
    id = id.value_or(connection.yield().insert_id);
  });
  return id.value();
}

void Branch::insert(std::string_view table, const std::vector<std::string>& columns,
                    std::span<const Values> rows) const {
  state_->attempt([&](SqlConnection& connection) { connection.insert(table, columns, rows); });
}

std::uint64_t Branch::exec_many(std::string_view sql, std::span<const Values> rows) const {
  std::uint64_t total = 0;
  state_->attempt([&](SqlConnection& connection) {
    if (rows.empty()) {
      return;
    }
    validate(sql, rows.front().size());
    const std::vector<std::uint64_t> matched = connection.execute_many(sql, rows);
    for (std::size_t row = 0; row < matched.size(); ++row) {
      if (expected_ && matched[row] != *expected_) {
        const Error error = miscount(connection, matched[row], *expected_);
        throw rows.size() == 1 ? error : detail::at_row(error, row);
      }
      total += matched[row];
    }
  });
  return total;
}

void Branch::stream(std::string_view sql, const Values& values,
                    const std::function<void(const Row&)>& take) const {
  std::exception_ptr thrown;  // held back, so that the connection is left between results
  execute(*state_, sql, values, expected_, [&](const Row& row) {
    if (!thrown) {
      thrown = SqlConnection::run_borrower([&] { take(row); });
    }
  });
  if (thrown) {
    std::rethrow_exception(thrown);
  }
}

std::uint64_t Branch::script(std::string_view sql) const {
  std::uint64_t rows = 0;
  state_->attempt([&](SqlConnection& connection) {
    validate(sql);
    rows = checked(connection, connection.script(sql), expected_);
  });
  return rows;
}

void Branch::savepoint(const std::function<void()>& work) const {
  const auto savepoint = state_->set_savepoint();
  try {
    work();
  } catch (...) {
    state_->roll_back_to(savepoint);
    throw;
  }
  state_->release(savepoint);
}

}  // namespace xatm
