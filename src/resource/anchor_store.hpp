#pragma once

#include <optional>

#include "base/interface.hpp"
#include "protocol/records.hpp"

namespace xatm::detail {

/// Where a participant keeps one job's anchor.
class AnchorStore : public Interface {
 public:
  /// Nothing if there is none.
  [[nodiscard]] virtual std::optional<Anchor> read() = 0;

  /// Makes room for it. Without the privilege, the error says what an administrator must run.
  virtual void create() = 0;

  /// Throws what create(), plant() or raise() would for want of a privilege, and changes nothing.
  virtual void rehearse() = 0;

  /// Writes the anchor unless another process just has, and returns what is there now.
  virtual Anchor plant(const Anchor& anchor) = 0;

  /// Only ever raises, and only the anchor that `anchor` describes. Then as flush(), even if
  /// another process had raised it already.
  virtual void raise(const Anchor& anchor) = 0;

  /// Changes nothing, but returns only once all that the server has shown so far is on its disk,
  /// and on any synchronous standby's.
  virtual void flush() = 0;

  /// Ties the database to another log, keeping its id, if it is still tied to `earlier`.
  virtual void rebind(LogId earlier, const Anchor& anchor) = 0;
};

}  // namespace xatm::detail
