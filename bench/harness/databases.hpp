#pragma once

#include <vector>

#include "support/session.hpp"

namespace xatm::bench {

using test::Endpoint;
using test::Server;
using test::Session;
using test::Strings;

/// A database on each server.
struct Databases {
  Endpoint mysql{};
  Endpoint postgres{};

  [[nodiscard]] std::vector<Endpoint> both() const { return {mysql, postgres}; }
};

}  // namespace xatm::bench
