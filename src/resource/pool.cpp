#include "resource/pool.hpp"

namespace xatm::detail {

ResourcePool::ResourcePool(const std::string& name, const Config& config, Alarms& alarms,
                           const MakeParticipant& make,
                           const std::shared_ptr<IdleConnections::Group>& pools)
    : settings_{name,
                config.connect_timeout,
                config.lock_timeout,
                config.reply_timeout,
                alarms,
                config.resources.at(name),
                [this](const std::function<void(Connection&)>& use) { use(*control()); }},
      participant_{make(config.resources.at(name), settings_)},
      control_{pools, settings_, *participant_, IdleConnections::Use::errands},
      idle_{pools, settings_, *participant_, IdleConnections::Use::transactions},
      connector_{idle_, config.pool_size} {
  if (settings_.config.read_only) {
    database_ = DatabaseId{};
  }
}

std::optional<DatabaseId> ResourcePool::database() const {
  const std::lock_guard lock{mutex_};
  return database_;
}

void ResourcePool::enrol(DatabaseId database, std::string lock_space) {
  const std::lock_guard lock{mutex_};
  database_ = database;
  lock_space_ = std::move(lock_space);
}

std::string ResourcePool::lock_space() const {
  const std::lock_guard lock{mutex_};
  return lock_space_;
}

void ResourcePool::Shelve::operator()(Connection* connection) const noexcept {
  std::unique_ptr<Connection> owned{connection};
  if (!owned->broken()) {
    pool->control_.put_if_needed(std::move(owned));
  }
}

ResourcePool::Control ResourcePool::control() {
  {
    const std::lock_guard lock{mutex_};
    if (silence_ && Clock::now() < silence_->until) {
      throw Error{silence_->error};
    }
  }
  std::unique_ptr<Connection> connection = control_.take();
  if (!connection ||
      (config().read_only ? connection->hung_up() : !participant_->leads_to_primary(*connection))) {
    connection.reset();
    const Deadline start = Clock::now();
    try {
      connection = control_.open([this] { return participant_->connect(); });
    } catch (const Error& error) {
      if (const auto spent = Clock::now() - start;
          spent >= settings_.connect_timeout / 2 && !participant_->is_full(error)) {
        const std::lock_guard lock{mutex_};
        silence_ = Silence{error, Clock::now() + 2 * spent};
      }
      throw;
    }
  }
  return Control{connection.release(), Shelve{this}};
}

std::unique_ptr<Connection> ResourcePool::connect() {
  auto connection = participant_->connect();
  const std::lock_guard lock{mutex_};
  discarded_.erase(connection->session());  // a restarted server hands its numbers out again
  silence_.reset();
  return connection;
}

void ResourcePool::discard(std::unique_ptr<Connection> connection) {
  note_discarded(connection->session());
}

void ResourcePool::note_discarded(SessionId session) {
  const std::lock_guard lock{mutex_};
  if (!config().read_only) {
    discarded_.insert(session);
  }
}

std::set<SessionId> ResourcePool::discarded() const {
  const std::lock_guard lock{mutex_};
  return discarded_;
}

void ResourcePool::forget_discarded(const std::set<SessionId>& gone) {
  const std::lock_guard lock{mutex_};
  for (const SessionId session : gone) {
    discarded_.erase(session);
  }
}

}  // namespace xatm::detail
