#include <fmt/format.h>

#include <xatm/branch.hpp>

#include "base/limits.hpp"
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

std::uint64_t execute(detail::BranchState& branch, std::string_view sql,
                      std::span<const Value> values, const detail::RowSink& sink) {
  std::uint64_t rows = 0;
  branch.attempt([&](SqlConnection& connection) {
    validate(sql, values.size());
    rows = connection.execute(sql, values, sink);
  });
  return rows;
}

}  // namespace

std::uint64_t Branch::exec(std::string_view sql, std::span<const Value> values) const {
  return execute(*state_, sql, values, {});
}

Result Branch::query(std::string_view sql, std::span<const Value> values) const {
  std::vector<Row> rows;
  execute(*state_, sql, values, [&](Row row) { rows.push_back(std::move(row)); });
  return Result{std::move(rows)};
}

std::uint64_t Branch::exec_many(std::string_view sql, std::span<const Values> rows) const {
  std::uint64_t matched = 0;
  state_->attempt([&](SqlConnection& connection) {
    if (!rows.empty()) {
      validate(sql, rows.front().size());
      matched = connection.execute_many(sql, rows);
    }
  });
  return matched;
}

void Branch::stream(std::string_view sql, const Values& values,
                    const std::function<void(const Row&)>& take) const {
  std::exception_ptr thrown;  // held back, so that the connection is left between results
  execute(*state_, sql, values, [&](const Row& row) {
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
    rows = connection.script(sql);
  });
  return rows;
}

void Branch::savepoint(const std::function<void()>& work) const { state_->savepoint(work); }

}  // namespace xatm
