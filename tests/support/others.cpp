#include "support/others.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

namespace xatm::test {
namespace {

std::optional<std::string> text_in(const std::filesystem::path& file) {
  const std::ifstream in{file, std::ios::binary};
  return in ? std::optional{(std::ostringstream{} << in.rdbuf()).str()} : std::nullopt;
}

Strings names_in(const std::filesystem::path& directory, std::string_view part) {
  Strings names;
  for (const auto& entry : std::filesystem::directory_iterator{directory}) {
    if (const std::string name = entry.path().filename();
        name != ".xatm" && name.find(part) != std::string::npos) {
      names.push_back(name);
    }
  }
  std::ranges::sort(names);
  return names;
}

std::size_t count_lines(const std::filesystem::path& file, const std::string& line) {
  std::ifstream in{file};
  return static_cast<std::size_t>(std::count(std::istream_iterator<std::string>{in}, {}, line));
}

}  // namespace

Outbound::Outbound(Rig& rig) : directory_{rig.directory() / "out"} {
  std::filesystem::create_directory(directory_);
  rig.config().resources["out"].url = "file://" + directory_.string();
}

std::optional<std::string> Outbound::read(const std::string& name) const {
  return text_in(directory_ / name);
}
Strings Outbound::names() const { return names_in(directory_, ""); }
Strings Outbound::staged() const { return names_in(directory_ / ".xatm", "@"); }

Queue::Queue(Rig& rig) : directory_{rig.directory() / "queue"} {
  std::filesystem::create_directory(directory_);
  rig.config().resources["queue"] = {.url = "xa://" XATM_TEST_SWITCH "?switch=test_switch",
                                     .open = directory_};
}

void Queue::script(const std::string& entry, int code, int times) const {
  std::ofstream{directory_ / "draft"} << code << ' ' << times;
  std::filesystem::rename(directory_ / "draft", directory_ / entry);
}
bool Queue::has_committed(const std::string& id) const {
  return count_lines(directory_ / "committed", id) > 0;
}
Strings Queue::listed() const { return names_in(directory_, ".listed"); }
Strings Queue::unprepared() const { return names_in(directory_, ".unprepared"); }
std::size_t Queue::calls(const std::string& entry) const {
  return count_lines(directory_ / "calls", entry);
}
std::string Queue::violations() const { return text_in(directory_ / "violations").value_or(""); }

}  // namespace xatm::test
