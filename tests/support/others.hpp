#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/rig.hpp"

// Resources that are no databases. A Job's transfers use them if its Rig has them.

namespace xatm::test {

/// The file:// resource "out".
class Outbound {
 public:
  explicit Outbound(Rig& rig);

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  [[nodiscard]] std::optional<std::string> read(const std::string& name) const;
  /// In order, and without xatm's own.
  [[nodiscard]] Strings names() const;
  /// The branches that have left anything behind.
  [[nodiscard]] Strings staged() const;

 private:
  std::filesystem::path directory_;
};

/// The xa:// resource "queue", on test_switch.cpp.
class Queue {
 public:
  explicit Queue(Rig& rig);

  [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
  /// Has the next call of an entry point, such as "prepare", give that code.
  void script(const std::string& entry, int code, int times = 1) const;
  [[nodiscard]] bool has_committed(const std::string& id) const;
  [[nodiscard]] Strings listed() const;
  [[nodiscard]] Strings unprepared() const;
  [[nodiscard]] std::size_t calls(const std::string& entry) const;
  /// Of the specification's rules for a transaction manager.
  [[nodiscard]] std::string violations() const;

 private:
  std::filesystem::path directory_;
};

}  // namespace xatm::test
