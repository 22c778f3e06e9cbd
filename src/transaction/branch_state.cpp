#include "transaction/branch_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <typeinfo>

#include "transaction/transaction_state.hpp"

namespace xatm::detail {
namespace {

/// Whether a failure undoes no more than its own statement, on both servers.
bool is_contained(const Error& error) {
  switch (error.code()) {
    case Errc::statement:
    case Errc::parameters:
    case Errc::conversion:
    case Errc::row_count:
    case Errc::access_denied:
    case Errc::lock_timeout: return true;
    default: return false;
  }
}

}  // namespace

void BranchState::attempt_any(const std::function<void(Connection&)>& work) {
  const Uncancellable whole;
  transaction_.require_usable();
  if (std::exchange(busy_, true)) {
    throw transaction_.fail(busy_error());
  }
  try {
    const Cancellation::Statement statement{transaction_.cancellation(), xid.database};
    work(*connection);
    busy_ = false;
  } catch (const Error& error) {
    busy_ = false;
    if (typeid(error) == typeid(Error)) {
      throw transaction_.fail(error, this);
    }
    transaction_.doom(error, this);  // a callback's own, such as an inner transaction's
    throw;
  } catch (...) {
    busy_ = false;
    transaction_.doom({Errc::statement,
                       fmt::format("an exception cut short the work on resource '{}'", pool.name()),
                       "use a savepoint if the transaction is to go on after one"},
                      this);
    throw;
  }
}

void BranchState::after_completion(std::function<void(Completion)> callback) {
  transaction_.after_completion(std::move(callback));
}

Error BranchState::busy_error() const {
  return {Errc::usage,
          fmt::format("the connection to resource '{}' is in use by a callback", pool.name()),
          "return from the callback before using the branch, or ending the transaction"};
}

void BranchState::savepoint(const std::function<void()>& work) {
  const std::string name = fmt::format("SAVEPOINT xatm_{}", ++savepoints_);
  attempt([&](SqlConnection& session) { session.ask(name); });
  std::string earlier_proof = commit_proof;
  try {
    work();
  } catch (...) {
    const Uncancellable whole;
    transaction_.birthplace().refuse_if_inherited();
    const auto failure = transaction_.failure_on(*this);
    if (connection && (!failure || is_contained(*failure))) {
      try {
        as_sql(*connection).ask(fmt::format("ROLLBACK TO {0}; RELEASE {0}", name));
        commit_proof = std::move(earlier_proof);
        transaction_.forgive(*this);
      } catch (const Error& error) {
        transaction_.doom(error, this);
      }
    }
    throw;
  }
  attempt([&](SqlConnection& session) { session.ask("RELEASE " + name); });
}

std::vector<BranchTraits> traits_of(const std::deque<BranchState>& branches,
                                    const ResourcePool* log) {
  std::vector<BranchTraits> traits;
  traits.reserve(branches.size());
  for (const BranchState& branch : branches) {
    traits.push_back({branch.role(), branch.reads,
                      BranchTraits::OnePhase{branch.connection->keeps_one_phase_commits()},
                      BranchTraits::Place{&branch.pool == log}});
  }
  return traits;
}

}  // namespace xatm::detail
