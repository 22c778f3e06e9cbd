#include "resource/file/session.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>

#include "base/retry.hpp"
#include "base/text.hpp"

namespace xatm::detail::files {
namespace {

constexpr std::string_view unprepared_ending = ".open";
constexpr std::string_view list_name = "names";
constexpr std::string_view list_heading = "xatm files 1\n";
constexpr std::size_t most_open_files = 16;

/// A line for each, which begins with "n" for a new file, and "r" for one that may replace.
std::string list_of(const std::vector<StagedFile>& files) {
  std::string list{list_heading};
  for (const StagedFile& file : files) {
    list += fmt::format("{} {}\n", file.if_exists == IfExists::replace ? 'r' : 'n', file.name);
  }
  return list;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." &&
         !equal_but_for_case(name, staging_name) && name.find('/') == std::string_view::npos &&
         std::ranges::none_of(name, [](unsigned char letter) { return letter < ' '; });
}

void remove_tree(const Path& directory) {
  std::error_code ignored;  // the next scan sweeps up
  std::filesystem::remove_all(directory, ignored);
}

}  // namespace

Path FileSession::prepared(const std::string& branch) const { return spool_.staging() / branch; }

Path FileSession::unprepared(const std::string& branch) const {
  return prepared(branch) += unprepared_ending;
}

void FileSession::require_room(const StagedFile& file) const {
  const Path path = spool_.directory() / file.name;
  std::error_code absent;
  const bool may_replace = file.if_exists == IfExists::replace &&
                           !is_directory(std::filesystem::symlink_status(path, absent));
  if (!may_replace && spool_.has(path)) {
    throw Error{Errc::statement,
                fmt::format("'{}' exists already on resource '{}'", printable(file.name),
                            spool_.resource()),
                file.if_exists == IfExists::replace ? "choose a name that is no directory's"
                                                    : "choose another name, or ask to replace it",
                "EEXIST"};
  }
}

std::size_t FileSession::create(std::string_view name, IfExists if_exists) {
  if (!is_plain_name(name)) {
    throw Error{Errc::usage,
                fmt::format("'{}' cannot be a file's name on resource '{}'",
                            printable(name.substr(0, 80)), spool_.resource()),
                "use up to 255 bytes with no slash or control character; another directory needs "
                "a resource of its own"};
  }
  if (!work_.names.emplace(name).second) {
    throw Error{Errc::usage, fmt::format("the transaction has made '{}' already", printable(name)),
                "keep the first NewFile, and write to that again"};
  }
  require_room(work_.files.emplace_back(StagedFile{std::string{name}, if_exists}));
  if (!work_.held) {
    const auto lock = spool_.lock_staging();
    const Path directory = unprepared(work_.branch);
    if (::mkdir(directory.c_str(), 0777) == 0) {
      work_.held = Spool::try_lock(directory);
    }
    if (!work_.held) {
      throw spool_.failure("make", directory);
    }
  }
  append(work_.files.size() - 1, {});
  return work_.files.size() - 1;
}

void FileSession::append(std::size_t number, std::string_view bytes) {
  if (!work_.open.contains(number)) {
    if (work_.open.size() == most_open_files) {
      flush_open_files();
    }
    work_.open[number] = spool_.open(unprepared(work_.branch) / std::to_string(number),
                                     O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  }
  spool_.write(work_.open[number], bytes, work_.files.at(number).name);
}

void FileSession::flush_open_files() {
  for (const auto& [number, file] : std::exchange(work_.open, {})) {
    spool_.flush(file, work_.files[number].name);
  }
}

std::vector<std::string> FileSession::entries() const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{spool_.staging(), error}, end;
       !error && entry != end; entry.increment(error)) {
    if (std::string name = entry->path().filename(); name.find('@') != std::string::npos) {
      names.push_back(std::move(name));
    }
  }
  if (error) {
    errno = error.value();
    throw spool_.failure("list", spool_.staging());
  }
  return names;
}

std::optional<std::vector<StagedFile>> FileSession::files_of(const std::string& branch) const {
  const auto list = spool_.read_whole(prepared(branch) / list_name);
  if (!list) {
    return std::nullopt;
  }
  std::vector<StagedFile> files;
  for (std::size_t at = list_heading.size(), end = 0;
       (end = list->find('\n', at + 2)) != std::string::npos; at = end + 1) {
    files.push_back({list->substr(at + 2, end - at - 2), IfExists{(*list)[at] == 'r'}});
  }
  if (list_of(files) != *list || !std::ranges::all_of(files, is_plain_name, &StagedFile::name)) {
    throw Error{Errc::newer_format,
                fmt::format("{} is damaged, or of a later format than this release reads",
                            printable((prepared(branch) / list_name).native())),
                "use the release of xatm that wrote it"};
  }
  return files;
}

std::optional<std::string> FileSession::name_promised_elsewhere() const {
  for (const std::string& other : entries()) {
    if (other.ends_with(unprepared_ending)) {
      continue;
    }
    for (const StagedFile& file : files_of(other).value_or(std::vector<StagedFile>{})) {
      if (work_.names.contains(file.name)) {
        return file.name;
      }
    }
  }
  return std::nullopt;
}

FileSession::Vote FileSession::prepare(const std::string& branch) {
  if (work_.files.empty()) {
    return Vote::read_only;
  }
  flush_open_files();
  spool_.write_whole(unprepared(branch) / list_name, list_of(work_.files));
  spool_.flush(work_.held, unprepared(branch));
  spool_.require_writable();

  // Keep this order: a name that is no longer promised is in the directory by then.
  std::optional<std::string> promised;
  static_cast<void>(keep_trying(spool_.lock_timeout(), [&] {
    const auto lock = spool_.lock_staging();
    promised = name_promised_elsewhere();
    if (!promised) {
      std::ranges::for_each(work_.files, [this](const StagedFile& file) { require_room(file); });
      if (!spool_.rename_new(unprepared(branch), prepared(branch))) {
        throw spool_.failure("make", prepared(branch));
      }
    }
    return !promised;
  }));
  if (promised) {
    throw Error{Errc::lock_timeout,
                fmt::format("another transaction is about to write '{}' on resource '{}'",
                            printable(*promised), spool_.resource()),
                "run the work again; if that lasts, `xatm status` shows the transaction"};
  }
  spool_.flush(spool_.staging());
  work_ = {branch};
  return Vote::prepared;
}

// A rename takes a file out of the branch as it appears. So none appears twice, even if its reader
// has taken it away before the commit is repeated.
FileSession::Ending FileSession::commit(const std::string& branch) {
  const auto files = files_of(branch);
  if (!files && branch == work_.branch && spool_.has_staging()) {
    return Ending::unknown;  // someone has removed what this session has just prepared
  }
  if (!files) {
    throw spool_.failure("find", prepared(branch));
  }
  for (std::size_t number = 0; number < files->size(); ++number) {
    const StagedFile& file = (*files)[number];
    const Path from = prepared(branch) / std::to_string(number);
    const Path to = spool_.directory() / file.name;
    if (!spool_.has(from)) {
      continue;
    }
    if (file.if_exists == IfExists::replace) {
      spool_.rename(from, to);
    } else if (!spool_.rename_new(from, to)) {
      throw Error{Errc::statement,
                  fmt::format("something else has made {} since the transaction was prepared",
                              printable(to.native())),
                  "move that away; recovery then puts the transaction's file there", "EEXIST"};
    }
  }
  spool_.flush(spool_.directory());
  discard(branch);
  return Ending::as_told;
}

FileSession::Ending FileSession::rollback(const std::string& branch) {
  const Work ended = branch == work_.branch ? std::exchange(work_, {}) : Work{};
  if (const auto files = files_of(branch)) {
    // They appear in order. Only an operator who has no log can come after that.
    if (!spool_.has(prepared(branch) / "0")) {
      return spool_.has(prepared(branch) / std::to_string(files->size() - 1)) ? Ending::mixed
                                                                              : Ending::committed;
    }
    discard(branch);
  } else if (ended.held) {
    remove_tree(unprepared(branch));
  }
  return Ending::as_told;
}

void FileSession::forget(const std::string& branch) {
  if (spool_.has(prepared(branch))) {
    discard(branch);
  }
}

void FileSession::discard(const std::string& branch) {
  spool_.rename(prepared(branch), unprepared(branch));
  spool_.flush(spool_.staging());
  remove_tree(unprepared(branch));
}

std::vector<std::string> FileSession::recover() {
  if (!spool_.has_staging()) {
    return {};
  }
  std::vector<std::string> branches = entries();
  const auto unprepared_ones = std::ranges::partition(
      branches, [](const std::string& name) { return !name.ends_with(unprepared_ending); });
  // One that nobody holds is a dead process's, unless it is being made just now.
  if (const UniqueFd none_made = Spool::try_lock(spool_.staging())) {
    for (const std::string& name : unprepared_ones) {
      if (const UniqueFd orphan = Spool::try_lock(prepared(name))) {
        remove_tree(prepared(name));
      }
    }
  }
  branches.erase(unprepared_ones.begin(), unprepared_ones.end());
  return branches;
}

}  // namespace xatm::detail::files
