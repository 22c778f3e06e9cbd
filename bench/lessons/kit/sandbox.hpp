#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "harness/databases.hpp"

namespace xatm::bench {

/// Throwaway servers for one lesson alone, which it may kill. Names are those of scripts/sandbox.
class Sandbox {
 public:
  explicit Sandbox(const Strings& servers);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  /// One that the script exported, as in "XATM_ETCD_URL".
  [[nodiscard]] const std::string& variable(const std::string& name) const {
    return variables_.at(name);
  }
  [[nodiscard]] std::uint16_t port(const std::string& server) const;

  /// Runs the script, as in {"kill", "etcd1"}, and returns what it printed.
  Strings run(Strings arguments) const;

 private:
  std::map<std::string, std::string> variables_;
};

}  // namespace xatm::bench
