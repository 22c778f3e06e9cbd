#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "log/record_store.hpp"
#include "log/tables.hpp"

// What makes work happen exactly once: a claim on it, written with the decision to commit.

namespace xatm::detail {

/// Items from `begin` up to but not including `end`, counted from 0.
struct ItemRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  [[nodiscard]] std::uint64_t size() const { return end - begin; }
};

struct OnceClaim {
  std::string key;
};
struct ItemsClaim {
  std::string run;
  BatchId id{};
  ItemRange items;
};
using Claim = std::variant<OnceClaim, ItemsClaim>;

struct OnceRecord {
  std::string transaction;
  Timestamp time;
  std::string long_key;  ///< Set if the key is too long to be LMDB's key as it is.
  static auto fields(auto& self) { return std::tie(self.transaction, self.time, self.long_key); }
};

struct BatchRecord {
  BatchId id{};
  std::uint64_t total = 0;
  std::uint64_t fingerprint = 0;
  std::uint64_t done = 0;
  Timestamp started;
  Timestamp advanced;
  static auto fields(auto& self) {
    return std::tie(self.id, self.total, self.fingerprint, self.done, self.started, self.advanced);
  }
};

namespace tables {
inline constexpr Table<std::string, OnceRecord> once{'o'};
inline constexpr Table<std::string, BatchRecord> batches{'r'};
}  // namespace tables

[[nodiscard]] std::optional<OnceRecord> find_once(const Records& records, const std::string& key);
void put_once(Records& records, const std::string& key, const std::string& holder);

/// The id of a transaction that has committed any part of the claim; empty if that is no longer
/// known, and nothing if there is none.
[[nodiscard]] std::optional<std::string> find_holder(const Records& records, const Claim& claim);

/// The same under the write lock, where it sees every commit and only durable ones.
[[nodiscard]] std::optional<std::string> settled_holder(RecordStore& store, const Claim& claim);

/// Only after find_holder() found none, in the same transaction.
void stake(Records& records, const Claim& claim, const TxId& id);

/// The first stretch of `within` that is not done. It is empty, and at the end, if all is.
[[nodiscard]] ItemRange first_gap(const Records& records, BatchId run, ItemRange within);

/// Leaves alone a later run under the same name.
void erase_batch(Records& records, const std::string& name, BatchId id);

}  // namespace xatm::detail
