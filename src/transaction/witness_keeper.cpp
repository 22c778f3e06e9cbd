#include "transaction/witness_keeper.hpp"

#include <fmt/format.h>

namespace xatm::detail {
namespace {
constexpr Millis lifetime{100};
}

WitnessKeeper::~WitnessKeeper() {
  thread_.reset();
  if (current_) {
    replaced_.push_back(std::move(current_));
  }
  end_unheld();
}

WitnessKeeper::Expectation WitnessKeeper::expect() {
  const std::lock_guard lock{mutex_};
  if (!thread_) {
    thread_.emplace(Periodic::until_woken, [this] { return tend(); });
  }
  wanted_ = true;
  if (!current_) {
    thread_->wake();
  }
  return expectation_;
}

std::shared_ptr<const Witness> WitnessKeeper::take(Deadline deadline) {
  const Expectation expected = expect();
  std::unique_lock lock{mutex_};
  const std::uint64_t before = openings_;
  deadline = std::min(deadline, Clock::now() + patience_);
  while (!current_ || current_->connection->hung_up()) {
    if (failure_ && openings_ != before) {
      throw Error{*failure_};
    }
    if (Clock::now() >= deadline) {
      throw Error{Errc::connection_lost,
                  fmt::format("resource '{}' gave no reply within {}", pool_.name(),
                              format_duration(patience_)),
                  "check the server and the network"};
    }
    thread_->wake();
    tended_.wait_until(lock, deadline);
  }
  return current_;
}

std::shared_ptr<Witness> WitnessKeeper::open() {
  auto witness = std::make_shared<Witness>(Witness{pool_.control(), WitnessKey{random_bits()}});
  try {
    pool_.participant().begin_witness(*witness->connection, witness->key);
  } catch (...) {
    witness->connection->sever();
    throw;
  }
  return witness;
}

void WitnessKeeper::end_unheld() {
  std::erase_if(replaced_, [this](const std::shared_ptr<Witness>& witness) {
    if (witness.use_count() > 1) {
      return false;
    }
    try {
      pool_.participant().end_witness(*witness->connection);
    } catch (const std::exception&) {
      witness->connection->sever();
    }
    return true;
  });
}

Millis WitnessKeeper::tend() {
  end_unheld();
  std::unique_lock lock{mutex_};
  if (!replaced_.empty() && current_ && !current_->connection->broken()) {
    return lifetime;  // or votes that are held up would each keep a connection
  }
  std::shared_ptr<Witness> next;
  if (std::exchange(wanted_, false) || expectation_.use_count() > 1) {
    lock.unlock();
    std::optional<Error> failure;
    try {
      next = open();
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      failure = Error{Errc::unreachable, error.what(), "check the process's limits on memory"};
    }
    lock.lock();
    failure_ = std::move(failure);
    ++openings_;
    if (failure_ && current_ && !current_->connection->broken()) {
      return lifetime;  // as on a full server, where the old one must go on serving
    }
  }
  if (auto last = std::exchange(current_, std::move(next))) {
    replaced_.push_back(std::move(last));
  }
  const bool is_open = current_ != nullptr;
  lock.unlock();
  tended_.notify_all();
  end_unheld();
  return is_open || !replaced_.empty() || expectation_.use_count() > 1 ? lifetime
                                                                       : Periodic::until_woken;
}

}  // namespace xatm::detail
