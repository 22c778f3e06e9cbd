#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/interface.hpp"
#include "log/log.hpp"

namespace xatm::detail {

/// Where a log is kept, whether or not there is one. Making one touches nothing. Thread-safe.
class LogLocation : public Interface {
 public:
  explicit LogLocation(LogSettings settings) : settings_{std::move(settings)} {}

  [[nodiscard]] const LogSettings& settings() const { return settings_; }
  /// How messages name it.
  [[nodiscard]] std::string name() const { return settings_.directory.string(); }
  /// The resource whose failover would take the log's last writes with it, if any.
  [[nodiscard]] virtual std::optional<std::string> resource() const { return std::nullopt; }
  /// The place for another log, which comes and goes with this one's directory or database.
  [[nodiscard]] virtual std::unique_ptr<LogLocation> within(const std::string& name) const = 0;

  /// Whether anything is there, sound or not.
  [[nodiscard]] virtual bool is_occupied() const = 0;
  /// Null if there is none. It never creates one.
  [[nodiscard]] virtual std::unique_ptr<Log> open() const = 0;
  /// Does nothing if there is one already.
  void create(const std::string& job) const;
  /// Keeps whatever is left of a log under another name, so that a new one can be made.
  void set_aside() const;
  /// Deletes a log, as far as it can.
  virtual void remove() const = 0;

  enum class Step : bool { write, create };
  /// Throws what can be told beforehand to keep a job from that, and changes nothing.
  virtual void preflight(Step step) const = 0;

 protected:
  using Fill = std::function<void(Records&, FileIdentity)>;
  /// The log appears whole, with what `fill` wrote, or not at all.
  virtual void create_with(const Fill& fill) const = 0;
  virtual void rename(const std::string& name) const = 0;
  [[nodiscard]] LogSettings settings_within(const std::string& name) const {
    return {settings_.directory / name, settings_.max_bytes, settings_.patience};
  }

 private:
  LogSettings settings_;
};

}  // namespace xatm::detail
