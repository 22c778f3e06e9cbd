#include "log/lmdb/file_board.hpp"

#include <fstream>
#include <sstream>
#include <utility>

namespace xatm::detail {

namespace fs = std::filesystem;

// The directory's name carries the format's version.
FileBoard::FileBoard(const LogSettings& settings, const Membership& members, Topic topic, Epoch own)
    : file_{settings.directory / (topic == Topic::waits ? "waits1" : "activity1") /
            base36(raw(own))},
      members_{members} {}

FileBoard::~FileBoard() { post({}); }

void FileBoard::post(const std::string& note) {
  if (std::exchange(posted_, note) == note) {
    return;
  }
  std::error_code ignored;
  if (note.empty()) {
    fs::remove(file_, ignored);
    return;
  }
  fs::create_directory(file_.parent_path(), ignored);
  const fs::path draft = fs::path{file_}.replace_extension("new");
  std::ofstream{draft, std::ios::binary} << note;
  fs::rename(draft, file_, ignored);
}

std::map<Epoch, std::string> FileBoard::read(Dead dead) const {
  std::map<Epoch, std::string> notes;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator{file_.parent_path(), ignored}) {
    const auto epoch = parse_base36(file.stem().string());
    const bool is_alive = epoch && members_.is_alive(static_cast<Epoch>(*epoch));
    if (is_alive && !file.has_extension()) {
      std::ostringstream bytes;
      bytes << std::ifstream{file, std::ios::binary}.rdbuf();
      notes.emplace(static_cast<Epoch>(*epoch), bytes.str());
    } else if (!is_alive && dead == Dead::remove) {
      fs::remove(file, ignored);
    }
  }
  return notes;
}

}  // namespace xatm::detail
