#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <xatm/xatm.hpp>

#include "base/process.hpp"
#include "stream.hpp"
#include "transaction/branch_state.hpp"

namespace xatm::python {

/// A Transaction that Python may keep for too long, share between threads, or inherit by fork().
class Tx {
 public:
  /// Of one that run() or a batch owns. It must be detached before that ends.
  [[nodiscard]] static std::shared_ptr<Tx> borrow(Transaction& transaction);
  [[nodiscard]] static std::shared_ptr<Tx> own(std::shared_ptr<Manager> manager,
                                               Transaction transaction);
  static void bind(py::module_& module);

  void detach();

 private:
  using Use = std::function<void(Transaction&)>;

  Tx(std::shared_ptr<Manager> manager, std::unique_ptr<Transaction> own, Transaction& transaction);
  [[nodiscard]] static std::shared_ptr<Tx> share(Tx* tx);

  void use(const Use& work);
  /// On this thread, to its end.
  void run(const Use& work);
  /// Until a signal handler raises.
  void wait(const Use& work);
  void finish(const Use& end);
  void let_go();

  [[nodiscard]] py::tuple execute(const std::string& resource, const std::string& sql,
                                  const py::handle& given);
  static void bind_statements(py::class_<Tx, std::shared_ptr<Tx>>& type);
  static void bind_handles(py::class_<Tx, std::shared_ptr<Tx>>& type);

  const detail::Birthplace birthplace_;
  std::shared_ptr<Manager> manager_;
  std::unique_ptr<Transaction> own_;
  const std::string id_;
  const bool already_done_;
  std::mutex use_mutex_;
  std::mutex pointer_mutex_;  ///< For cutting a use that is under way.
  Transaction* transaction_;
  std::size_t handles_ = 0;
  std::map<std::size_t, std::unique_ptr<Stream>> streams_;
  std::map<std::size_t, NewFile> files_;
  std::map<std::size_t, std::pair<detail::BranchState*, detail::BranchState::Savepoint>>
      savepoints_;
};

[[nodiscard]] py::tuple to_python(const Receipt& receipt);

}  // namespace xatm::python
