#pragma once

#include <set>
#include <vector>

#include "log/sql/sql_log.hpp"

namespace xatm::detail {

/// Asks about many transactions. "Undecided" takes a wait to learn, so once an owner has had that
/// answer, it stands for the rest of its transactions.
class Inquirer {
 public:
  explicit Inquirer(SqlLog& log) : log_{log} {}
  [[nodiscard]] SqlLog::Inquiry ask(const TxId& id);

 private:
  SqlLog& log_;
  std::set<Owner> lingering_;
};

struct Confirmed {
  std::vector<Step> steps;
  std::vector<Step> withheld;  ///< Their owner may yet commit.
};

/// A local log takes no decision from a closed epoch, so there every step stands. A hosted log is
/// asked about each rollback that is only presumed, which may turn out to be a commit.
[[nodiscard]] Confirmed confirm_presumptions(Log& log, const LogState& state,
                                             std::vector<Step> steps);

[[nodiscard]] Error may_yet_commit();

}  // namespace xatm::detail
