#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/interface.hpp"
#include "protocol/ids.hpp"

namespace xatm::detail {

/// Where each process of a job posts one note on a topic. Nothing rests on it: losing it leaves a
/// deadlock to the lock timeouts, or an operator with less to see. Destroying it withdraws its
/// note.
class Board : public Interface {
 public:
  enum class Topic : std::uint8_t { waits, activity };
  enum class Dead : bool { keep, remove };

  /// Replaces this process's note. An empty one withdraws it.
  virtual void post(const std::string& note) = 0;
  /// The notes of the live processes.
  [[nodiscard]] virtual std::map<Epoch, std::string> read(Dead dead) const = 0;
};

}  // namespace xatm::detail
