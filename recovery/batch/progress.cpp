#include "progress.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <csignal>

#include "../output.hpp"

namespace xatm::cli {
namespace {

using detail::Clock;
constexpr detail::Millis tick{100};

std::atomic<bool> signalled = false;

void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction before {};
    if (::sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
      ::sigaction(signal, &action, nullptr);
    }
  }
}

}  // namespace

void Progress::update(const Summary& summary) {
  const auto now = Clock::now();
  if (!watch_) {  // only now is there work to finish
    catch_signals();
    watch_.emplace(tick, [this] {
      if (signalled) {
        stop_.request_stop();
      }
      return tick;
    });
  }
  // The items set aside only grow, and may be many.
  auto set_aside = std::move(summary_.set_aside);
  set_aside.insert(set_aside.end(), summary.set_aside.begin() + std::ssize(set_aside),
                   summary.set_aside.end());
  summary_ = {summary.total,   summary.applied, summary.already_done,
              summary.retried, summary.pending, std::move(set_aside)};
  if (summary.applied == 0) {
    head_start_ = summary.already_done;
    started_ = now;
  }
  if (summary.total > 0 && (now - drawn_ >= tick || summary.remaining() == 0)) {
    drawn_ = now;
    draw();
  }
}

void Progress::draw() const {
  constexpr std::uint64_t width = 20;
  const std::uint64_t total = summary_.total;
  const std::uint64_t handled = total - summary_.remaining();
  std::string line =
      fmt::format("[{:.<{}}] {:3}%  {} of {}", std::string(handled * width / total, '#'), width,
                  handled * 100 / total, handled, total);
  if (summary_.applied > 0) {
    const double rate = static_cast<double>(handled - head_start_) /
                        std::chrono::duration<double>{drawn_ - started_}.count();
    line += fmt::format("  {:.0f}/s  {} left", rate,
                        span_text(std::llround(static_cast<double>(summary_.remaining()) / rate)));
  }
  show_on_terminal(line);
}

}  // namespace xatm::cli
