#pragma once

#include <lmdb.h>

#include <cstdint>
#include <filesystem>
#include <memory>

#include "log/codec.hpp"
#include "log/records_view.hpp"

namespace xatm::detail {

struct AbortTxn {
  void operator()(MDB_txn* txn) const noexcept { mdb_txn_abort(txn); }
};
using LmdbTxn = std::unique_ptr<MDB_txn, AbortTxn>;  // begin and end it on the same thread

/// Records over one LMDB transaction. LMDB checks nothing itself, so each value is stored behind a
/// checksum of key and value, and a seal record holds the sum of the capital keys' checksums.
class LmdbRecords final : public Records {
 public:
  enum class Age : bool { existing, newborn };

  /// `place` is for messages, and must outlive this.
  LmdbRecords(LmdbTxn txn, const std::filesystem::path& place, Age age = Age::existing);

  [[nodiscard]] std::optional<std::string_view> get(std::string_view key) const override;
  [[nodiscard]] std::optional<Entry> before(std::string_view key) const override;
  void scan(std::string_view from, const std::function<Visit(Entry)>& visit) const override;
  void verify() const override;
  [[nodiscard]] WriteCount writes() const override { return seal_.writes; }
  [[nodiscard]] std::size_t bytes_used() const override;
  void put(std::string_view key, std::string_view value) override;
  void erase(std::string_view key) override;
  void touch() override { ++changes_; }
  void rely_on() override {}  // a writer flushes before it lets go

  [[nodiscard]] std::uint64_t changes() const override { return changes_; }
  /// Raises the write count and flushes. Returns LMDB's code; the transaction is over either way.
  [[nodiscard]] int commit();

 private:
  struct Seal {
    std::uint64_t format = log_format;
    WriteCount writes{};
    std::uint64_t digest = 0;
  };
  class Cursor;

  void require(int code) const;
  void read_seal();
  void store(std::string_view key, std::string_view value);
  void forget_in_digest(std::string_view key);

  LmdbTxn txn_;
  const std::filesystem::path& place_;
  MDB_dbi dbi_ = 0;
  Seal seal_;
  std::uint64_t changes_ = 0;
};

}  // namespace xatm::detail
