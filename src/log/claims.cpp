#include "log/claims.hpp"

#include <fmt/format.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/nil_generator.hpp>
#include <xatm/error.hpp>

#include "base/text.hpp"
#include "base/time.hpp"

namespace xatm::detail {
namespace {

/// LMDB takes keys of up to 511 bytes.
constexpr std::size_t longest_plain_key = 400;

std::string stored_key(const std::string& key) {
  if (key.size() <= longest_plain_key) {
    return key;
  }
  const auto hash =
      boost::uuids::name_generator_sha1{boost::uuids::nil_uuid()}(key.data(), key.size());
  return key.substr(0, longest_plain_key) + std::string(hash.begin(), hash.end());
}

/// A run's finished items, as ranges that are merged whenever they touch. So there are never more
/// of them than workers and failed items, whatever the input's size.
class DoneRanges {
 public:
  explicit DoneRanges(BatchId run) : prefix_{fmt::format("p{}:", base36(raw(run)))} {}

  [[nodiscard]] std::string key(std::uint64_t begin) const {
    return fmt::format("{}{:016x}", prefix_, begin);
  }

  /// The last that begins below `item`.
  [[nodiscard]] std::optional<ItemRange> below(const Records& records, std::uint64_t item) const {
    const auto entry = records.before(key(item));
    return entry ? read(*entry) : std::nullopt;
  }

  /// The first that begins at `item` or above.
  [[nodiscard]] std::optional<ItemRange> from(const Records& records, std::uint64_t item) const {
    std::optional<ItemRange> found;
    records.scan(key(item), [&](Records::Entry entry) {
      found = read(entry);
      return Records::Visit::stop;
    });
    return found;
  }

  void add(Records& records, ItemRange items) const {
    if (const auto left = below(records, items.begin); left && left->end == items.begin) {
      items.begin = left->begin;
    }
    if (const auto right = from(records, items.end); right && right->begin == items.end) {
      records.erase(key(right->begin));
      items.end = right->end;
    }
    records.put(key(items.begin), encode(items.end));
  }

 private:
  [[nodiscard]] std::optional<ItemRange> read(Records::Entry entry) const {
    if (!entry.key.starts_with(prefix_)) {
      return std::nullopt;
    }
    const auto begin = parse_number<std::uint64_t>(entry.key.substr(prefix_.size()), 16);
    if (!begin) {
      throw_damaged("a key cannot be read");
    }
    return ItemRange{*begin, decode<std::uint64_t>(entry.value)};
  }

  std::string prefix_;
};

BatchRecord run_of(const Records& records, const ItemsClaim& claim) {
  const auto run = tables::batches.get(records, claim.run);
  if (!run || run->id != claim.id) {
    throw Error{Errc::usage, fmt::format("run '{}' was pruned while it was running", claim.run),
                "check what has been applied before starting it again"};
  }
  return *run;
}

}  // namespace

std::optional<OnceRecord> find_once(const Records& records, const std::string& key) {
  auto record = tables::once.get(records, stored_key(key));
  if (record && key.size() > longest_plain_key && record->long_key != key) {
    throw Error{Errc::limit, "two long once keys have the same start and the same hash",
                "change this one"};
  }
  return record;
}

void put_once(Records& records, const std::string& key, const std::string& holder) {
  tables::once.put(records, stored_key(key),
                   {holder, wall_time(), key.size() > longest_plain_key ? key : ""});
}

std::optional<std::string> find_holder(const Records& records, const Claim& claim) {
  if (const auto* once = std::get_if<OnceClaim>(&claim)) {
    const auto record = find_once(records, once->key);
    return record ? std::optional{record->transaction} : std::nullopt;
  }
  const auto& chunk = std::get<ItemsClaim>(claim);
  const auto last = DoneRanges{run_of(records, chunk).id}.below(records, chunk.items.end);
  return last && last->end > chunk.items.begin ? std::optional{std::string{}} : std::nullopt;
}

std::optional<std::string> settled_holder(RecordStore& store, const Claim& claim) {
  std::optional<std::string> holder;
  store.write([&](Records& records) {
    holder = find_holder(records, claim);
    if (holder) {
      records.rely_on();
    }
  });
  return holder;
}

void stake(Records& records, const Claim& claim, const TxId& id) {
  if (const auto* once = std::get_if<OnceClaim>(&claim)) {
    put_once(records, once->key, to_string(id));
    return;
  }
  const auto& chunk = std::get<ItemsClaim>(claim);
  BatchRecord run = run_of(records, chunk);
  run.done += chunk.items.size();
  run.advanced = wall_time();
  tables::batches.put(records, chunk.run, run);
  DoneRanges{run.id}.add(records, chunk.items);
}

ItemRange first_gap(const Records& records, BatchId run, ItemRange within) {
  const DoneRanges done{run};
  if (const auto covering = done.below(records, within.begin + 1)) {
    within.begin = std::clamp(covering->end, within.begin, within.end);
  }
  if (const auto next = done.from(records, within.begin)) {
    within.end = std::min(within.end, next->begin);
  }
  return within;
}

void erase_batch(Records& records, const std::string& name, BatchId id) {
  if (const auto run = tables::batches.get(records, name); run && run->id == id) {
    tables::batches.erase(records, name);
    const DoneRanges done{run->id};
    while (const auto range = done.from(records, 0)) {
      records.erase(done.key(range->begin));
    }
  }
}

}  // namespace xatm::detail
