#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "../../src/base/unique_fd.hpp"  // Not every test has src/ on its path.

namespace xatm::test {

/// Returns the result of a system call, or throws errno if it is negative.
template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) {
    throw std::system_error{errno, std::generic_category(), call};
  }
  return result;
}

using Descriptor = detail::UniqueFd;

}  // namespace xatm::test
