#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>
#include <xatm/branch.hpp>
#include <xatm/config.hpp>

namespace xatm {

/// Makes something of your own a resource: derive from this, and set ResourceConfig::connect.
/// docs/guide/resources.md has the whole contract.
///
/// One thread at a time uses a session, for one branch at a time, while other sessions are at work
/// beside it. Any of them, in any process, may be asked to finish a branch that another prepared.
/// A branch's name is unique, and is at most 128 ASCII letters, digits and "_-.:@".
class ResourceSession {
 public:
  enum class Vote : bool {
    prepared,
    read_only,  ///< It changed nothing, has ended, and hears no more.
  };

  /// All but the first say that the resource had already ended the branch by itself. It must then
  /// list the branch, and give the same answer, until forget().
  enum class Ending : std::uint8_t { as_told, committed, rolled_back, mixed, unknown };

  ResourceSession() = default;
  ResourceSession(const ResourceSession&) = delete;
  ResourceSession& operator=(const ResourceSession&) = delete;
  virtual ~ResourceSession() = default;

  /// Work from now on belongs to this branch, and must vanish if the process dies unprepared.
  virtual void begin(const std::string& branch) = 0;
  /// Returns once the work and the branch's name would survive a power cut, and commit() can no
  /// longer be refused. Throw to vote no; rollback() follows.
  virtual Vote prepare(const std::string& branch) = 0;
  /// Returns once the work is durably in effect, and the branch is no longer listed. If it throws,
  /// or the process dies, it is called again for as long as recover() lists the branch.
  virtual Ending commit(const std::string& branch) = 0;
  /// The same, to undo a branch that may or may not have been prepared.
  virtual Ending rollback(const std::string& branch) = 0;
  /// Every prepared branch, of any session or process. Throw rather than leave one out.
  virtual std::vector<std::string> recover() = 0;

  /// The Ending that the resource chose for itself is on record, and it may now drop the branch.
  virtual void forget(const std::string& /*branch*/) {}
  /// The job has asked for the open branch again. Throw to refuse, as on the wrong thread.
  virtual void resume() {}

  /// If so, a transaction that writes nothing else calls commit_in_one_phase(), and logs nothing.
  [[nodiscard]] virtual bool commits_in_one_phase() const { return false; }
  /// Commits a branch that is not prepared, whole or not at all. An Error means that it has not
  /// committed, unless its code is Errc::connection_lost.
  virtual Ending commit_in_one_phase(const std::string& branch);
};

namespace detail {
/// `work` returns false, having done nothing, if the session is not of its kind.
void lend_session(const Branch& branch, const std::function<bool(ResourceSession&)>& work);
}  // namespace detail

/// Lends a branch's session to `work`. What that throws dooms the transaction.
/// @throws Error  Errc::usage unless the branch has a `Session`.
template <class Session, class Work>
void with_session(const Branch& branch, Work&& work) {
  detail::lend_session(branch, [&](ResourceSession& any) {
    auto* session = dynamic_cast<Session*>(&any);
    if (session != nullptr) {
      work(*session);
    }
    return session != nullptr;
  });
}

/// A resource to be tried by check_conformance(). Each function is called only in child processes.
struct Conformance {
  /// Leads to the same, disposable, data each time.
  std::function<ResourceConfig()> resource{};
  /// Does a piece of work that `holds` can tell from the others.
  std::function<void(Branch& branch, int number)> write{};
  /// Whether that work is in effect.
  std::function<bool(int number)> holds{};
};

/// Kills a process before, during and after each step of a commit and of a rollback, and recovers
/// in another. Returns what went wrong, a line for each. It forks, so call it before starting any
/// thread. A kill cannot show a missing flush.
[[nodiscard]] std::vector<std::string> check_conformance(const Conformance& subject);

}  // namespace xatm
