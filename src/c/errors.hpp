#pragma once

#include <xatm/xatm.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <xatm/error.hpp>

namespace xatm::c {

/// A callback has returned something other than 0.
struct Rejected : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `body`, and makes what it throws the thread's last error.
[[nodiscard]] xatm_status guarded(const std::function<void()>& body) noexcept;

/// @throws Error  Errc::usage if it is null.
template <class Type>
[[nodiscard]] Type* required(Type* pointer, const char* name) {
  if (pointer == nullptr) {
    throw Error{Errc::usage, std::string{name} + " is a null pointer", "pass one"};
  }
  return pointer;
}

[[nodiscard]] inline std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

template <class Type>
void hand_out(Type* place, const std::type_identity_t<Type>& value) {
  if (place != nullptr) {
    *place = value;
  }
}

}  // namespace xatm::c
