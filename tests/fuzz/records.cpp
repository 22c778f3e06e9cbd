// An input is one entry of the log: its key, a line break, and its record. Whatever is accepted
// must be written back as the same bytes, so that nothing in it was dropped or cut to fit.

#include "flex/records/parked.hpp"
#include "flex/records/run_layout.hpp"
#include "flex/records/stored_run.hpp"
#include "log/activity.hpp"
#include "log/claims.hpp"
#include "log/tables.hpp"
#include "protocol/deadlock.hpp"
#include "targets.hpp"

namespace xatm::fuzz {
namespace {

using namespace detail;

/// A log with room for one entry.
class Slot final : public Records {
 public:
  Slot() = default;
  explicit Slot(Entry entry) : entry_{entry} {}

  [[nodiscard]] bool holds(Entry entry) const { return get(entry.key) == entry.value; }

  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const override {
    return entry_ && entry_->key == key ? std::optional{entry_->value} : std::nullopt;
  }
  [[nodiscard]] std::optional<Entry> before(std::string_view key) const override {
    return entry_ && entry_->key < key ? entry_ : std::nullopt;
  }
  void scan(std::string_view from, const std::function<Visit(Entry)>& visit) const override {
    if (entry_ && entry_->key >= from) {
      visit(*entry_);
    }
  }
  void verify() const override {}
  [[nodiscard]] WriteCount writes() const override { return {}; }
  [[nodiscard]] std::size_t bytes_used() const override { return key_.size() + value_.size(); }

  void put(std::string_view key, std::string_view value) override {
    entry_ = Entry{key_ = key, value_ = value};
    touch();
  }
  void erase(std::string_view key) override {
    entry_ = get(key) ? std::nullopt : entry_;
    touch();
  }
  void touch() override { ++changes_; }
  [[nodiscard]] std::uint64_t changes() const override { return changes_; }

 private:
  std::optional<Entry> entry_;  // the input is not copied, so that a read past its end is seen
  std::string key_;
  std::string value_;
  std::uint64_t changes_ = 0;
};

// Whether each enumeration holds one of its enumerators.
bool is_named(const auto& /*record*/) { return true; }
bool is_named(const DatabaseRecord& record) {
  return record.standing <= DatabaseRecord::Standing::removed;
}
bool is_named(const DecisionRecord& record) {
  return record.decision <= Decision::rollback && record.stage <= DecisionRecord::Stage::tombstone;
}
bool is_named(const PrimaryRecord& record) {
  return record.standbys.synchronous <= Standbys::Synchronous::all;
}
bool is_named(const Incident& record) { return record.kind <= Incident::Kind::contradicted; }
bool is_named(const Parked& record) {
  return record.pattern <= Parked::Pattern::notification &&
         record.ruling <= Parked::Ruling::dismiss;
}
bool is_named(const StoredRun& record) {
  return record.kind <= RunKind::undo && record.phase <= RunPhase::backward &&
         record.lateness <= Lateness::released && record.halt <= RunHalt::unknown;
}
bool is_named(const KeptOutcome& record) { return record.state <= flex::Outcome::State::dismissed; }

template <class Key, class Record>
void check_table(const Table<Key, Record>& table, Records::Entry entry) {
  const Slot log{entry};
  const auto found = unless_damaged([&] { return table.all(log); });
  if (!found) {
    return;
  }
  expect(found->empty() != entry.key.starts_with(table.letter), "a table sees just its own keys");
  for (const auto& [key, record] : *found) {
    expect(is_named(record), "an enumeration holds an enumerator");
    expect(table.get(log, key).has_value(), "a listed record is found under its key");
    Slot copy;
    table.put(copy, key, record);
    expect(copy.holds(entry), "a record is written back as it was read");
  }
}

void check_header(Records::Entry entry) {
  if (const auto header = unless_damaged([&] { return read_header(Slot{entry}); })) {
    Slot copy;
    write_header(copy, *header);
    expect(copy.holds(entry), "the header is written back as it was read");
  }
}

void check_seal(std::string_view bytes) {
  Decoder seal{bytes};
  try {
    expect(read_format(seal, "here") <= log_format, "a later format is refused");
  } catch (const Error& error) {
    expect(error.code() == Errc::newer_format || error.code() == Errc::wrong_log,
           "a seal is refused as later or as damaged");
  }
}

}  // namespace

void records(std::string_view input) {
  const std::size_t end = input.find('\n');
  if (end == std::string_view::npos) {
    return;
  }
  const Records::Entry entry{input.substr(0, end), input.substr(end + 1)};
  if (entry.key.starts_with('H')) {
    check_header(entry);
  } else if (entry.key == "!") {
    check_seal(entry.value);
  }
  // The last four stand for records that the product reads without a Table of that name.
  std::apply([&](const auto&... table) { (check_table(table, entry), ...); },
             std::tuple{tables::databases, tables::decisions, tables::epochs, tables::incidents,
                        tables::primaries, tables::audit, tables::once, tables::batches,
                        tables::parked, Table<Epoch, std::vector<Waiter>>{'w'},
                        Table<Epoch, Activity>{'v'}, Table<std::string, StoredRun>{run_letter},
                        Table<std::string, KeptOutcome>{run_once_mark}});
}

}  // namespace xatm::fuzz
