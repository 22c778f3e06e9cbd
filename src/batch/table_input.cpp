// A table as a batch's input. A first run counts the rows, and logs the key of every few under its
// number. A range of item numbers then stands for the keys between two such boundaries, whatever
// rows have them by now.

#include "batch/input.hpp"
#include "batch/table_walk.hpp"
#include "log/value_codec.hpp"
#include "transaction/branch_state.hpp"
#include "transaction/retry.hpp"

namespace xatm::detail {
namespace {

/// Past this they are spread more thinly, and a chunk is split when its turn comes.
constexpr std::size_t most_boundaries = 50'000;

RunRecords boundaries_of(BatchId run) { return {RunRecords::Kind::boundaries, run}; }

class WalkedTable final : public Input {
 public:
  WalkedTable(Coordinator& coordinator, const Batch& batch)
      : coordinator_{coordinator}, batch_{batch}, from_{batch.from.value()} {
    look([&](SqlConnection& connection) { walk_.emplace(connection, from_); });
  }

  [[nodiscard]] std::uint64_t fingerprint() const override {
    std::uint64_t bits = 0;
    for (const char byte :
         hash_of(encode_values(walk_.value().identity())).substr(0, sizeof bits)) {
      bits = bits << 8U | static_cast<unsigned char>(byte);
    }
    return bits;
  }

  [[nodiscard]] std::optional<std::uint64_t> known_size() const override { return std::nullopt; }

  [[nodiscard]] std::uint64_t measure() override {
    std::uint64_t rows = 0;
    look([&](SqlConnection& connection) {
      rows = 0;
      planned_.clear();
      std::uint64_t stride = batch_.chunk_size;
      Values last;
      walk_.value().for_each_key(connection, {}, [&](const Values& key) {
        last = key;
        if (++rows % stride == 0) {
          planned_[rows] = encode_values(key);
        }
        if (planned_.size() == most_boundaries) {
          stride *= 2;
          std::erase_if(planned_, [&](const auto& entry) { return entry.first % stride != 0; });
        }
      });
      planned_[rows] = encode_values(last);
    });
    return rows;
  }

  void record(Records& records, BatchId run) const override {
    const RunRecords boundaries = boundaries_of(run);
    for (const auto& [number, key] : planned_) {
      records.put(boundaries.key(number), key);
    }
  }

  [[nodiscard]] std::uint64_t chunk_end(const Records& records, BatchId run, ItemRange within,
                                        std::uint64_t size) const override {
    const RunRecords boundaries = boundaries_of(run);
    auto end = boundaries.below(records, std::min(within.end, within.begin + size) + 1);
    if (!end || end->number <= within.begin) {
      end = boundaries.from(records, within.begin + 1);
    }
    return end ? end->number : within.end;
  }

  [[nodiscard]] std::optional<std::uint64_t> split(BatchId run, ItemRange range) override {
    std::vector<Values> keys;
    if (range.size() > 1) {
      look([&, bounds = keys_of(run, range)](SqlConnection& connection) {
        keys.clear();
        walk_.value().for_each_key(connection, bounds,
                                   [&](const Values& key) { keys.push_back(key); });
      });
    }
    std::optional<std::uint64_t> number;
    coordinator_.records().write([&](Records& records) {
      // Beside a boundary that is there already, a new one could be out of order.
      if (const std::uint64_t known = chunk_end(records, run, range, range.size() / 2);
          known < range.end) {
        number = known;
        records.rely_on();
      } else if (keys.size() > 1) {
        const std::size_t left = keys.size() / 2;
        number = range.begin + std::max<std::uint64_t>(range.size() * left / keys.size(), 1);
        records.put(boundaries_of(run).key(*number), encode_values(keys[left - 1]));
      }
    });
    return number;
  }

  void visit(Transaction& tx, BatchId run, ItemRange range, std::vector<Values>& items,
             const std::function<void()>& work) override {
    const KeyRange bounds = keys_of(run, range);
    BranchState& branch = tx.on(from_.resource).state();
    TableWalk::Rows rows;
    branch.attempt([&](SqlConnection& connection) {
      rows =
          walk_.value().read(connection, bounds, TableWalk::Locks{branch.role() != Role::reader});
      connection.vet_statements(
          [this](const Statement& statement) { walk_.value().require_key_kept(statement); });
    });
    items = std::move(rows.items);
    if (items.empty()) {
      return;
    }
    work();
    if (from_.then == TableInput::Then::delete_rows) {
      branch.attempt([&](SqlConnection& connection) {
        connection.vet_statements({});
        walk_.value().remove(connection, rows.keys);
      });
    }
  }

 private:
  /// In a transaction of its own, which locks nothing.
  void look(const std::function<void(SqlConnection&)>& use) {
    const Options options{.isolation = Isolation::read_committed, .read_only = {from_.resource}};
    try {
      detail::run(coordinator_, options, attributes_of(options, coordinator_.config()),
                  [&](Transaction& tx) { tx.on(from_.resource).state().attempt(use); });
    } catch (const RolledBack& error) {
      throw without_heading(error);
    }
  }

  [[nodiscard]] KeyRange keys_of(BatchId run, ItemRange range) const {
    return coordinator_.records().read([&](const Records& records) {
      const auto key_at = [&](std::uint64_t number) {
        const auto bytes = records.get(boundaries_of(run).key(number));
        if (!bytes) {
          throw pruned_meanwhile(batch_.name);
        }
        return decode_values(*bytes);
      };
      return KeyRange{range.begin == 0 ? Values{} : key_at(range.begin), key_at(range.end)};
    });
  }

  Coordinator& coordinator_;
  const Batch& batch_;
  const TableInput& from_;
  std::optional<TableWalk> walk_;
  std::map<std::uint64_t, std::string> planned_;
};

}  // namespace

std::unique_ptr<Input> table_input(Coordinator& coordinator, const Batch& batch) {
  return std::make_unique<WalkedTable>(coordinator, batch);
}

}  // namespace xatm::detail
