#include "simulator/disk.hpp"

#include "log/local_log.hpp"
#include "log/sql/table_board.hpp"

namespace xatm::simulator {
namespace {

class MemoryRecords final : public Records {
 public:
  explicit MemoryRecords(std::shared_ptr<const Contents> base) : contents_{std::move(base)} {}

  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const override {
    const auto found = all().find(key);
    return found == all().end() ? std::nullopt : std::optional<std::string_view>{found->second};
  }
  [[nodiscard]] std::optional<Entry> before(std::string_view key) const override {
    auto found = all().lower_bound(key);
    return found == all().begin() ? std::nullopt
                                  : std::optional{Entry{(--found)->first, found->second}};
  }
  void scan(std::string_view from, const std::function<Visit(Entry)>& visit) const override {
    auto entry = all().lower_bound(from);
    while (entry != all().end() && visit({entry->first, entry->second}) == Visit::next) {
      ++entry;
    }
  }
  void verify() const override {}
  [[nodiscard]] WriteCount writes() const override { return contents_->writes; }
  [[nodiscard]] std::size_t bytes_used() const override { return 0; }
  void put(std::string_view key, std::string_view value) override {
    edit().records[std::string{key}] = value;
  }
  void erase(std::string_view key) override { edit().records.erase(std::string{key}); }
  void touch() override { edit(); }
  void rely_on() override {}
  [[nodiscard]] std::uint64_t changes() const override { return changes_; }

  [[nodiscard]] std::shared_ptr<const Contents> seal() {
    edit().writes = successor(writes());
    return contents_;
  }

 private:
  [[nodiscard]] const decltype(Contents::records)& all() const { return contents_->records; }
  Contents& edit() {
    if (changes_++ == 0) {
      contents_ = own_ = std::make_shared<Contents>(*contents_);
    }
    return *own_;
  }

  std::shared_ptr<const Contents> contents_;
  std::shared_ptr<Contents> own_;
  std::uint64_t changes_ = 0;
};

class FakeStore final : public Store {
 public:
  FakeStore(Story& story, LogFile& file) : story_{story}, file_{file} {}

  void read(const std::function<void(const Records&)>& look) override {
    story_.step(Stakes::low);
    look(MemoryRecords{file_.shown});
  }

  WriteResult write(const std::function<void(Records&)>& change) override {
    story_.step(Stakes::low);
    while (file_.writer != nullptr) {
      story_.park(&file_);
    }
    file_.writer = &story_.process();
    file_.shown = file_.written;
    if (std::exchange(file_.unburied, nullptr)) {
      story_.see(Sight::unflushed_write_lost);
    }
    WriteResult result;
    try {
      MemoryRecords records{file_.written};
      change(records);
      result = records.changes() > 0 ? commit(records.seal()) : result;
    } catch (const Error& error) {
      result = {LogResult::not_written, error};
    }
    file_.writer = nullptr;
    story_.signal(&file_);
    return result;
  }

 private:
  WriteResult commit(const std::shared_ptr<const Contents>& next) {
    story_.step(Stakes::low);
    if (story_.strikes(Fault::log_full)) {
      return {LogResult::not_written, Error{Errc::log_full, "the disk is full", ""}};
    }
    const bool fails = story_.strikes(Fault::log_unflushed);
    if (fails && story_.one_in(2)) {
      file_.unburied = next;
    } else {
      story_.tell("write {} of the log", raw(next->writes));
      file_.history.push_back(std::exchange(file_.written, next));
    }
    if (story_.strikes(Fault::killed_in_log_write)) {
      story_.end(story_.process());
    }
    if (fails) {
      return {LogResult::unknown, Error{Errc::log_io, "the flush failed", ""}};
    }
    file_.shown = next;
    return {};
  }

  Story& story_;
  LogFile& file_;
};

class FakeLock final : public LifeLock {
 public:
  FakeLock(Story& story, LogFile& file) : story_{story}, file_{file} {}
  ~FakeLock() override {
    if (held_) {
      file_.locks.erase(*held_);
    }
  }

  bool try_take(std::uint64_t number) override {
    story_.step(Stakes::low);
    held_ = file_.locks.emplace(number, &story_.process()).second ? std::optional{number} : held_;
    return held_ == number;
  }

 private:
  Story& story_;
  LogFile& file_;
  std::optional<std::uint64_t> held_;
};

class FakeLog final : public LocalLog {
 public:
  FakeLog(Story& story, Disk& disk, LogFile& file, const LogSettings& settings)
      : LocalLog{std::make_shared<FakeStore>(story, file), settings},
        story_{story},
        disk_{disk},
        file_{file} {}

  [[nodiscard]] bool is_alive(Epoch epoch) const override {
    story_.step(Stakes::low);
    return file_.locks.contains(raw(epoch));
  }
  std::unique_ptr<Board> open_board(Board::Topic topic, Epoch own) override {
    return std::make_unique<TableBoard>(*this, topic, own);
  }
  [[nodiscard]] FileIdentity file() const override { return file_.identity; }
  [[nodiscard]] bool is_in_place() const override {
    const auto found = disk_.files.find(settings().directory);
    return found != disk_.files.end() && found->second.get() == &file_;
  }

 private:
  [[nodiscard]] std::unique_ptr<LifeLock> new_lock() const override {
    return std::make_unique<FakeLock>(story_, file_);
  }

  Story& story_;
  Disk& disk_;
  LogFile& file_;
};

}  // namespace

class Disk::Location final : public LogLocation {
 public:
  Location(Disk& disk, const LogSettings& settings) : LogLocation{settings}, disk_{disk} {}

  [[nodiscard]] std::unique_ptr<LogLocation> within(const std::string& inner) const override {
    return disk_.locate(settings_within(inner));
  }
  [[nodiscard]] bool is_occupied() const override {
    disk_.story_.step(Stakes::low);
    return disk_.files.contains(name());
  }
  [[nodiscard]] std::unique_ptr<Log> open() const override {
    return is_occupied()
               ? std::make_unique<FakeLog>(disk_.story_, disk_, *disk_.files.at(name()), settings())
               : nullptr;
  }
  void remove() const override {
    if (is_occupied()) {
      disk_.files.erase(name());
    }
  }
  void preflight(Step /*step*/) const override {}

 private:
  void create_with(const Fill& fill) const override {
    if (!is_occupied()) {
      const FileIdentity identity{disk_.ever_.size() + 1, 1};
      MemoryRecords records{std::make_shared<Contents>()};
      fill(records, identity);
      const auto first = records.seal();
      disk_.files[name()] =
          disk_.ever_.emplace_back(std::make_shared<LogFile>(LogFile{identity, first, first}));
    }
  }
  void rename(const std::string& /*name*/) const override { remove(); }

  Disk& disk_;
};

std::unique_ptr<LogLocation> Disk::locate(const LogSettings& settings) {
  return std::make_unique<Location>(*this, settings);
}

void Disk::release(const Process& process) {
  for (const auto& file : ever_) {
    std::erase_if(file->locks, [&](const auto& lock) { return lock.second == &process; });
    if (file->writer == &process) {
      file->writer = nullptr;
      story_.signal(file.get());
    }
  }
}

void Disk::lose_power() {
  for (const auto& file : ever_) {
    if (const auto failed = std::exchange(file->unburied, nullptr); failed && story_.one_in(2)) {
      story_.see(Sight::unflushed_write_kept);
      file->written = failed;
    }
    file->shown = file->written;
  }
}

}  // namespace xatm::simulator
