#pragma once

#include "log/location.hpp"
#include "log/sql/sql_log.hpp"

namespace xatm::detail {

/// Some rows of the table xatm_log, in one of the job's resources.
class SqlLocation final : public LogLocation {
 public:
  SqlLocation(LogSettings settings, std::shared_ptr<LogConnections> connections, std::string space)
      : LogLocation{std::move(settings)},
        connections_{std::move(connections)},
        space_{std::move(space)} {}

  [[nodiscard]] LogConnections& connections() const { return *connections_; }
  [[nodiscard]] std::shared_ptr<SqlStore> new_store() const {
    return std::make_shared<SqlStore>(connections_, space_, settings().patience);
  }

  [[nodiscard]] std::optional<std::string> resource() const override {
    return connections_->resource();
  }
  [[nodiscard]] std::unique_ptr<LogLocation> within(const std::string& name) const override {
    return std::make_unique<SqlLocation>(settings_within(name), connections_, space_ + '/' + name);
  }
  [[nodiscard]] bool is_occupied() const override { return new_store()->exists(); }
  [[nodiscard]] std::unique_ptr<Log> open() const override {
    const auto store = new_store();
    return store->exists() ? std::make_unique<SqlLog>(store, settings()) : nullptr;
  }
  void remove() const override { new_store()->remove(); }
  void preflight(Step step) const override {
    if (step == Step::create) {  // later, opening an epoch rehearses, after recovery has run
      connections_->rehearse();
    }
  }

 private:
  void create_with(const Fill& fill) const override {
    new_store()->create(WriteCount{}, [&](Records& records) { fill(records, {}); });
  }
  void rename(const std::string& name) const override { new_store()->set_aside(name); }

  std::shared_ptr<LogConnections> connections_;
  std::string space_;
};

}  // namespace xatm::detail
