#pragma once

namespace xatm::detail {

/// The base of every class that is used and destroyed through a pointer, and never copied.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

}  // namespace xatm::detail
