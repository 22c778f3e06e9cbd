#include "log/lmdb/file_wait_board.hpp"

#include <fstream>
#include <sstream>

#include "log/codec.hpp"

namespace xatm::detail {

namespace fs = std::filesystem;

// The directory's name carries the format's version.
FileWaitBoard::FileWaitBoard(const LogSettings& settings, const Membership& members, Epoch own)
    : file_{settings.directory / "waits1" / base36(raw(own))}, members_{members} {}

FileWaitBoard::~FileWaitBoard() { post({}); }

void FileWaitBoard::post(const std::vector<Waiter>& waiters) {
  if (std::exchange(posted_, waiters) == waiters) {
    return;
  }
  std::error_code ignored;
  if (waiters.empty()) {
    fs::remove(file_, ignored);
    return;
  }
  fs::create_directory(file_.parent_path(), ignored);
  const fs::path draft = fs::path{file_}.replace_extension("new");
  std::ofstream{draft, std::ios::binary} << encode(waiters);
  fs::rename(draft, file_, ignored);
}

std::vector<Waiter> FileWaitBoard::others() const {
  std::vector<Waiter> all;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator{file_.parent_path(), ignored}) {
    const auto epoch = parse_base36(file.stem().string());
    if (!epoch || !members_.is_alive(static_cast<Epoch>(*epoch))) {
      fs::remove(file, ignored);
    } else if (file != file_ && !file.has_extension()) {
      std::ostringstream bytes;
      bytes << std::ifstream{file, std::ios::binary}.rdbuf();
      try {
        const auto posted = decode<std::vector<Waiter>>(bytes.view());
        all.insert(all.end(), posted.begin(), posted.end());
      } catch (const Error&) {
        // Withdrawn just now, or cut short by a full disk.
      }
    }
  }
  return all;
}

}  // namespace xatm::detail
