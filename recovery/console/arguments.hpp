#pragma once

#include <string>

#include "../commands.hpp"

namespace xatm::cli {

/// Each text is empty unless it was given.
struct ServeArguments {
  enum class Actions : bool { refused, allowed };

  std::string listen = "127.0.0.1:7437";
  Actions actions = Actions::refused;
  std::string lock_server;
  std::string certificate;
  std::string key;
  std::string proxy;
};

ExitStatus serve(const Context& context, const ServeArguments& arguments);

}  // namespace xatm::cli
