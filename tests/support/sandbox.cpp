#include "support/sandbox.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace xatm::test {

std::string to_string(Server server) {
  constexpr std::array names{"mysql", "postgres", "redis", "redis1", "redis2",  "redis3",
                             "etcd1", "etcd2",    "etcd3", "etcds",  "rabbitmq"};
  return names.at(static_cast<std::size_t>(server));
}

std::string sandbox_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) {
    throw std::runtime_error{std::string{name} +
                             " is not set: use scripts/test or scripts/bench, or start servers "
                             "with eval \"$(scripts/sandbox up)\""};
  }
  return value;
}

std::uint16_t port_of(Server server) {
  std::string name = "XATM_" + to_string(server) + "_PORT";
  for (char& letter : name) {
    letter = static_cast<char>(std::toupper(letter));
  }
  return static_cast<std::uint16_t>(std::stoi(sandbox_variable(name.c_str())));
}

ServerControl::~ServerControl() {
  try {
    if (std::unique_lock lock{mutex_}; state_ != State::normal) {
      lock.unlock();
      start();
    }
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::abort();
  }
}

void ServerControl::sandbox(const char* verb, const Arguments& options) const {
  const Arguments command{XATM_SOURCE_DIR "/scripts/sandbox", verb, to_string(server_)};
  run_checked(joined(command, options), 5 * patience);  // the script gives up first, saying why
}

void ServerControl::kill() {
  const std::scoped_lock lock{mutex_};
  state_ = State::down;
  sandbox("kill");
}

void ServerControl::stop() {
  const std::scoped_lock lock{mutex_};
  state_ = State::down;
  sandbox("stop");
}

void ServerControl::start(const Arguments& options) {
  const std::scoped_lock lock{mutex_};
  if (state_ != State::down) {
    state_ = State::down;
    sandbox("stop");
  }
  sandbox("start", options);
  state_ = options.empty() ? State::normal : State::altered;
}

}  // namespace xatm::test
