#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "lessons/kit/context.hpp"
#include "lessons/kit/lesson.hpp"

namespace xatm::bench {

/// Bad input, found before anything has run.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The user's words, fit for a message: escaped, and withheld if they might hold a password.
std::string quoted_input(const std::string& words);

/// The command line, as typed.
struct Wishes {
  std::vector<std::string> lessons{};
  std::vector<std::string> assignments{};
  bool quick = false;
  std::string mysql_url{};
  std::string postgres_url{};
};

struct Assignment {
  Lesson lesson{};
  Settings settings{};
  std::string command{};  ///< Repeats it.
};

/// The chosen lessons in their own order, each with a value for every parameter.
/// @throws Refusal
std::vector<Assignment> assign(const Wishes& wishes);

/// The user's databases, if URLs were given. It does not connect.
/// @throws Refusal
std::optional<Databases> own_databases(const Wishes& wishes);

}  // namespace xatm::bench
