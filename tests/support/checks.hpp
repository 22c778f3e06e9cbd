#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <latch>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <xatm/error.hpp>

#include "support/child.hpp"
#include "support/database.hpp"

namespace xatm {
inline void PrintTo(Errc code, std::ostream* stream) { *stream << to_string(code); }
}  // namespace xatm

namespace xatm::test {

using namespace std::chrono_literals;

inline testing::AssertionResult contains(std::string_view text, std::string_view part) {
  const bool found = text.find(part) != std::string_view::npos;
  return testing::AssertionResult{found} << '"' << part << (found ? "\" is in: " : "\" is not in: ")
                                         << text;
}

/// Whether a process ended with `status`, having printed `part` on either stream.
inline testing::AssertionResult exited(const Finished& finished, int status,
                                       std::string_view part = {}) {
  return testing::AssertionResult{finished.status == status &&
                                  contains(finished.out + finished.err, part)}
         << "expected status " << status << " and \"" << part << "\", but got " << finished;
}

/// The `Thrown` that `action` throws. Anything else ends the test. Every error must name a cause
/// and a remedy, and no password.
template <class Thrown = Error, class Action>
Thrown error_from(const Action& action) {
  try {
    action();
  } catch (const Thrown& error) {
    EXPECT_NE(error.cause(), "");
    EXPECT_NE(error.remedy(), "");
    EXPECT_FALSE(contains(error.what(), password));
    return error;
  }
  throw std::runtime_error{"an error was expected, and none was thrown"};
}

/// Whether an error has `code`, and `part` in its cause.
inline testing::AssertionResult caused_by(const Error& error, Errc code, std::string_view part) {
  return testing::AssertionResult{error.code() == code && contains(error.cause(), part)}
         << "expected " << to_string(code) << " with \"" << part << "\" in its cause, but got "
         << to_string(error.code()) << ": " << error.what();
}

/// Runs `work` on that many threads, which begin together and are given their number. None may
/// throw.
inline void on_threads(int count, const std::function<void(int thread)>& work) {
  std::latch start{count};
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  for (int number = 0; std::jthread & thread : threads) {
    thread = std::jthread{[&, own = number++] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(own));
    }};
  }
}

/// Names each row of a table of tests by its `name`.
inline constexpr auto row_name = [](const auto& test) { return std::string{test.param.name}; };

}  // namespace xatm::test
