#include "log/sql/table_board.hpp"

namespace xatm::detail {

TableBoard::~TableBoard() {
  if (!posted_.empty()) {
    log_.defer(change_to(own_, {}));
  }
}

Change TableBoard::change_to(Epoch epoch, const std::string& note) const {
  return [key = letter() + base36(raw(epoch)), note](Records& records) {
    note.empty() ? records.erase(key) : records.put(key, note);
  };
}

void TableBoard::post(const std::string& note) {
  if (posted_ == note) {
    return;
  }
  // A deadlock holds locks until its waits are seen. Activity can go with the next write.
  topic_ == Topic::waits ? log_.write(change_to(own_, note)) : log_.defer(change_to(own_, note));
  posted_ = note;
}

std::map<Epoch, std::string> TableBoard::read(Dead dead) const {
  auto notes = log_.read([&](const Records& records) {
    std::map<Epoch, std::string> all;
    records.scan(std::string{letter()}, [&](Records::Entry entry) {
      const auto epoch =
          entry.key.starts_with(letter()) ? parse_base36(entry.key.substr(1)) : std::nullopt;
      if (epoch) {
        all.emplace(static_cast<Epoch>(*epoch), entry.value);
      }
      return epoch ? Records::Visit::next : Records::Visit::stop;
    });
    return all;
  });
  std::erase_if(notes, [&](const auto& entry) {
    const bool is_alive = entry.first == own_ || log_.is_alive(entry.first);
    if (!is_alive && dead == Dead::remove) {
      log_.defer(change_to(entry.first, {}));
    }
    return !is_alive;
  });
  return notes;
}

}  // namespace xatm::detail
