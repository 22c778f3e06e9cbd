#pragma once

#include <optional>
#include <string>

#include "resource/sql/driver.hpp"

namespace xatm::detail {

/// One job's row in a database's xatm_anchor table.
class AnchorTable {
 public:
  AnchorTable(const Driver& driver, Connection& connection, const std::string& job)
      : driver_{driver}, connection_{connection}, job_{job} {}

  /// Nothing if the row or the table is absent.
  [[nodiscard]] std::optional<Anchor> read();

  /// Makes xatm's tables unless they exist. Without the privilege, the error gives the DDL.
  void create();

  /// Throws what create(), plant() or raise() would for want of a privilege, and changes nothing.
  void rehearse();

  /// Writes the row unless another process just has, and returns what is there now.
  Anchor plant(const Anchor& anchor);

  /// Only ever raises, and only the row that `anchor` describes.
  void raise(const Anchor& anchor);

  /// Changes nothing, but returns only once all that the server has shown so far is on its disk,
  /// and on any synchronous standby's.
  void flush();

  /// Ties the database to another log, keeping its id.
  void rebind(const Anchor& anchor);

 private:
  [[nodiscard]] std::optional<Result> select();
  [[nodiscard]] Error without_privilege(const Error& denial) const;

  const Driver& driver_;
  Connection& connection_;
  const std::string& job_;
};

}  // namespace xatm::detail
