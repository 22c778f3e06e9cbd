#pragma once

#include <optional>
#include <string>

#include "resource/sql/driver.hpp"

namespace xatm::detail {

/// One job's row in a database's xatm_anchor table.
class AnchorTable final : public AnchorStore {
 public:
  AnchorTable(const SqlDriver& driver, SqlConnection& connection, const std::string& job)
      : driver_{driver}, connection_{connection}, job_{job} {}

  [[nodiscard]] std::optional<Anchor> read() override;
  void create() override;
  void rehearse() override;
  Anchor plant(const Anchor& anchor) override;
  void raise(const Anchor& anchor) override;
  void flush() override;
  void rebind(LogId earlier, const Anchor& anchor) override;

  /// As raise(), inside a transaction that writes something else too.
  void raise_within(const Anchor& anchor) { connection_.ask(raising(anchor)); }

 private:
  [[nodiscard]] std::string raising(const Anchor& anchor) const;
  void flush_with(const std::string& first);
  [[nodiscard]] std::optional<Result> select();
  [[nodiscard]] Error without_privilege(const Error& denial) const;

  const SqlDriver& driver_;
  SqlConnection& connection_;
  const std::string& job_;
};

}  // namespace xatm::detail
