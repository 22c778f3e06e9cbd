#pragma once

#include "log/local_log.hpp"
#include "log/location.hpp"

namespace xatm::detail {

/// A directory that holds a local log in an LMDB file.
class LmdbLocation final : public LogLocation {
 public:
  using LogLocation::LogLocation;

  [[nodiscard]] std::unique_ptr<LocalLog> open_local() const;

  [[nodiscard]] std::unique_ptr<LogLocation> within(const std::string& name) const override {
    return std::make_unique<LmdbLocation>(settings_within(name));
  }
  [[nodiscard]] bool is_occupied() const override;
  [[nodiscard]] std::unique_ptr<Log> open() const override { return open_local(); }
  void remove() const override;
  void preflight(Step step) const override;

 private:
  void create_with(const Fill& fill) const override;
  void rename(const std::string& name) const override;
};

}  // namespace xatm::detail
