#pragma once

#include <map>
#include <set>
#include <vector>
#include <xatm/file.hpp>
#include <xatm/resource.hpp>

#include "resource/file/spool.hpp"

namespace xatm::detail::files {

struct StagedFile {
  std::string name;
  IfExists if_exists = IfExists::refuse;
};

/// A branch writes numbered files in a directory of its own. It prepares by adding their names and
/// renaming that directory, and commits by renaming each file into its place.
class FileSession final : public ResourceSession {
 public:
  explicit FileSession(const Spool& spool) : spool_{spool} {}

  /// Returns the file's number in the branch.
  [[nodiscard]] std::size_t create(std::string_view name, IfExists if_exists);
  void append(std::size_t number, std::string_view bytes);

  void begin(const std::string& branch) override { work_ = {branch}; }
  Vote prepare(const std::string& branch) override;
  Ending commit(const std::string& branch) override;
  Ending rollback(const std::string& branch) override;
  std::vector<std::string> recover() override;
  void forget(const std::string& branch) override;

 private:
  struct Work {
    std::string branch;
    UniqueFd held{};  ///< Its directory, which would else be swept away.
    std::vector<StagedFile> files{};
    std::set<std::string, std::less<>> names{};
    std::map<std::size_t, UniqueFd> open{};
  };

  [[nodiscard]] Path prepared(const std::string& branch) const;
  [[nodiscard]] Path unprepared(const std::string& branch) const;
  [[nodiscard]] std::vector<std::string> entries() const;
  [[nodiscard]] std::optional<std::vector<StagedFile>> files_of(const std::string& branch) const;
  void require_room(const StagedFile& file) const;
  void flush_open_files();
  [[nodiscard]] std::optional<std::string> name_promised_elsewhere() const;
  void discard(const std::string& branch);

  const Spool& spool_;
  Work work_;
};

}  // namespace xatm::detail::files
