#pragma once

#include <map>

#include "log/location.hpp"
#include "simulator/story.hpp"

namespace xatm::simulator {

/// What a local log's file holds after one commit.
struct Contents {
  std::map<std::string, std::string, std::less<>> records{};
  WriteCount writes{};
};

/// A file that behaves as LMDB's does.
struct LogFile {
  FileIdentity identity{};
  /// What the next writer finds. Readers lag behind it if its writer died before telling them.
  std::shared_ptr<const Contents> written{};
  std::shared_ptr<const Contents> shown{};
  /// A commit whose flush failed. It may be on the disk until the next writer buries it.
  std::shared_ptr<const Contents> unburied{};
  std::vector<std::shared_ptr<const Contents>> history{};
  const Process* writer = nullptr;
  std::map<std::uint64_t, const Process*> locks{};
};

/// The one machine's local logs, by directory.
class Disk {
 public:
  explicit Disk(Story& story) : story_{story} {}

  [[nodiscard]] std::unique_ptr<LogLocation> locate(const LogSettings& settings);
  void release(const Process& process);
  void lose_power();

  std::map<std::string, std::shared_ptr<LogFile>> files;

 private:
  class Location;

  Story& story_;
  std::vector<std::shared_ptr<LogFile>> ever_;
};

}  // namespace xatm::simulator
