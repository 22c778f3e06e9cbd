#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "simulator/story.hpp"

namespace xatm::simulator {

inline constexpr const char* job_name = "job";
enum class OnceKey : std::uint8_t {};
enum class LogKind : bool { local, hosted };

struct Contents {
  LogState state{};
  std::map<OnceKey, TxId> keys{};
};
using Snapshot = std::shared_ptr<const Contents>;

/// Returns false to leave the log as it was.
using Edit = std::function<bool(Contents&)>;

/// What the log holds, and the ways in which a write to it can end.
class LogFile {
 public:
  LogFile(Story& story, LogKind kind, Contents first);

  /// Null while it is lost. It misses a write whose writer failed or died before its end.
  [[nodiscard]] const Snapshot& read() const { return settled_; }

  enum class Ending : std::uint8_t { flushed, unflushed, refused };
  /// `edit` sees even an unflushed write, which this one's flush then makes last.
  LogResult write(const Edit& edit, Ending ending);
  /// The commit of a last resource's branch, which does not count as a write.
  void insert(const TxId& id, const DecisionRecord& record, std::optional<OnceKey> key);
  void lose_power();

  [[nodiscard]] const std::vector<Snapshot>& history() const { return history_; }
  void replace_with(Snapshot wrong);
  void put_back();
  [[nodiscard]] bool is_wrong() const { return set_aside_ != nullptr; }

 private:
  Story& story_;
  LogKind kind_;
  Snapshot settled_;
  Snapshot unflushed_;
  Snapshot set_aside_;
  std::vector<Snapshot> history_;
};

}  // namespace xatm::simulator
