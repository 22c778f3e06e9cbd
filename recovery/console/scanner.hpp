#pragma once

#include <atomic>
#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <map>
#include <optional>

#include "admin/status.hpp"
#include "http.hpp"
#include "lock/backend.hpp"

namespace xatm::cli {

/// Scans the job when someone asks and the last scan is old, so that all viewers share one. Only
/// expire() is thread-safe.
class Scanner {
 public:
  enum class Form : std::uint8_t { view, status, metrics };

  /// `locks` may be null. Both must outlive it.
  Scanner(const Context& context, detail::locks::Backend* locks, ServeArguments::Actions actions);

  [[nodiscard]] Response respond(Form form);
  /// The next request gets a new scan.
  void expire() { is_expired_ = true; }

 private:
  void scan();
  [[nodiscard]] boost::json::value scan_locks();
  [[nodiscard]] Response render(Form form) const;

  const Context& context_;
  detail::Job job_;
  detail::locks::Backend* locks_;
  ServeArguments::Actions actions_;

  std::atomic<bool> is_expired_ = true;
  detail::Deadline fresh_until_;
  std::optional<detail::Status> status_;
  std::optional<Error> error_;
  boost::json::object view_;  ///< All but the status.
  boost::json::array lock_history_;
  std::map<Form, Response> rendered_;
};

}  // namespace xatm::cli
