// The subject takes part in a real transaction, between two resources that do nothing but kill the
// process or vote no. Each step goes to the branches in turn, so they can strike on either side.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>
#include <xatm/manager.hpp>
#include <xatm/resource.hpp>

#include "base/runtime.hpp"
#include "base/text.hpp"
#include "base/unique_fd.hpp"

namespace xatm {
namespace {

using Delay = std::chrono::microseconds;

enum class Stride : std::uint8_t { work, prepare, commit, rollback };
enum class Side : std::uint8_t { before, during, after };

struct Blow {
  Stride stride;
  Side side;
  Delay delay{};
};

std::string words_for(const Blow& blow) {
  constexpr std::array strides{"its work", "prepare()", "commit()", "rollback()"};
  const char* stride = strides.at(static_cast<std::size_t>(blow.stride));
  if (blow.side == Side::during) {
    return fmt::format("killed {} microseconds into {}", blow.delay.count(), stride);
  }
  return fmt::format("killed {} {}", blow.side == Side::before ? "before" : "after", stride);
}

class Tripwire final : public ResourceSession {
 public:
  Tripwire(Side side, std::optional<Blow> blow) : side_{side}, blow_{blow} {}

  void begin(const std::string& /*branch*/) override { pass(Stride::work); }
  Vote prepare(const std::string& /*branch*/) override {
    pass(Stride::prepare);
    if (side_ == Side::after && blow_ && blow_->stride == Stride::rollback) {
      throw std::runtime_error{"the vote is no"};
    }
    return Vote::prepared;
  }
  Ending commit(const std::string& /*branch*/) override { return pass(Stride::commit); }
  Ending rollback(const std::string& /*branch*/) override { return pass(Stride::rollback); }
  std::vector<std::string> recover() override { return {}; }

 private:
  Ending pass(Stride stride) const {
    if (!blow_ || blow_->stride != stride) {
      return Ending::as_told;
    }
    if (side_ == Side::after || blow_->side == Side::before) {
      ::kill(::getpid(), SIGKILL);
    } else if (blow_->side == Side::during) {
      std::thread{[delay = blow_->delay] {
        std::this_thread::sleep_for(delay);
        ::kill(::getpid(), SIGKILL);
      }}.detach();
    }
    return Ending::as_told;
  }

  Side side_;
  std::optional<Blow> blow_;
};

Error cannot(std::string_view deed) {
  return {Errc::limit, fmt::format("cannot {}: {}", deed, detail::errno_text(errno)),
          "check $TMPDIR, and the limits on processes and files"};
}

/// What `body` returns or throws in a child process. Nothing if it ends by SIGKILL.
std::optional<std::string> in_child(const std::function<std::string()>& body) {
  constexpr unsigned patience_seconds = 60;
  std::array<int, 2> ends{};
  const pid_t child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (child < 0) {
    throw cannot("start a process");
  }
  if (child == 0) {
    ::alarm(patience_seconds);
    std::string said;
    try {
      said = body();
    } catch (const std::exception& error) {
      said = error.what();
    }
    std::_Exit(::write(ends[1], said.data(), said.size()) < 0 ? 1 : 0);
  }
  ::close(ends[1]);
  const detail::UniqueFd from_child{ends[0]};
  std::string said(4096, '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(::read(from_child.get(), said.data(), said.size()));
  said.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  int status = 0;
  TEMP_FAILURE_RETRY(::waitpid(child, &status, 0));
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
    return std::nullopt;
  }
  return status == 0 ? said : "the process crashed, exited, or hung for a minute";
}

class Trial {
 public:
  explicit Trial(const Conformance& subject) : subject_{subject} {
    std::string path = std::filesystem::temp_directory_path() / "xatm-conformance.XXXXXX";
    if (::mkdtemp(path.data()) == nullptr) {
      throw cannot("make a directory for a log");
    }
    directory_ = path;
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
  }

  /// Empty if all is well.
  [[nodiscard]] std::string fault_after(const Blow& blow, int number) const {
    if (const auto said = in_child([&] { return work(blow, number); })) {
      return "it did not get that far: " + *said;
    }
    return in_child([&] { return inspect(blow, number); }).value_or("its recovery was killed");
  }

 private:
  [[nodiscard]] Config config(std::optional<Blow> blow) const {
    Config config{.name = name_, .log = directory_ / "log"};
    config.resources["subject"] = subject_.resource();
    for (const Side side : {Side::before, Side::after}) {
      config.resources[side == Side::before ? "before" : "after"] = {
          .url = "own://",
          .connect = [side, blow] { return std::make_unique<Tripwire>(side, blow); }};
    }
    return config;
  }

  [[nodiscard]] std::string work(const Blow& blow, int number) const {
    Manager manager{config(blow)};
    Transaction tx = manager.begin();
    tx.on("before");
    subject_.write(tx.on("subject"), number);
    tx.on("after");
    tx.commit();
    return "the transaction ended first";
  }

  [[nodiscard]] std::string inspect(const Blow& blow, int number) const {
    std::string trouble;
    const Manager manager{config({}), [&](const Event& event) {
                            trouble += event.kind == Event::Kind::recovered ? "" : event.message;
                          }};
    if (!trouble.empty()) {
      return "recovery failed: " + trouble;
    }
    if (subject_.holds(number) != (blow.stride == Stride::commit)) {
      return blow.stride == Stride::commit ? "the transaction committed, and its work is missing"
                                           : "the transaction rolled back, and its work is there";
    }
    if (blow.stride == Stride::prepare && blow.side == Side::after &&
        manager.metrics().recovered_branches == 0) {
      return "recover() did not list the branch";
    }
    return "";
  }

  const Conformance& subject_;
  std::string name_ = fmt::format("conformance-{:08x}", detail::random_bits() >> 32U);
  std::filesystem::path directory_;
};

}  // namespace

std::vector<std::string> check_conformance(const Conformance& subject) {
  if (!subject.resource || !subject.write || !subject.holds) {
    throw Error{Errc::usage, "the Conformance lacks a function", "set resource, write and holds"};
  }
  std::vector<Blow> blows{{Stride::work, Side::after}};
  for (const Stride stride : {Stride::prepare, Stride::commit, Stride::rollback}) {
    blows.push_back({stride, Side::before});
    for (Delay delay{25}; delay < Delay{5000}; delay *= 2) {
      blows.push_back({stride, Side::during, delay});
    }
    blows.push_back({stride, Side::after});
  }
  const Trial trial{subject};
  std::vector<std::string> faults;
  for (int number = 0; const Blow& blow : blows) {
    if (const std::string fault = trial.fault_after(blow, ++number); !fault.empty()) {
      faults.push_back(fmt::format("{}: {}", words_for(blow), fault));
    }
  }
  return faults;
}

}  // namespace xatm
