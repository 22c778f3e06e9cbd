#include "log/lmdb/lmdb_records.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>
#include <cerrno>

#include "log/codec.hpp"
#include "log/lmdb/files.hpp"

namespace xatm::detail {
namespace {

constexpr std::string_view seal_key = "!";
constexpr std::size_t checksum_size = 4;

MDB_val as_val(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }
std::string_view as_view(MDB_val val) { return {static_cast<char*>(val.mv_data), val.mv_size}; }

std::uint32_t checksum(std::string_view key, std::string_view value) {
  std::array<unsigned char, 2> key_size{};
  boost::endian::store_little_u16(key_size.data(), static_cast<std::uint16_t>(key.size()));
  boost::crc_32_type crc;
  crc.process_bytes(key_size.data(), key_size.size());
  crc.process_bytes(key.data(), key.size());
  crc.process_bytes(value.data(), value.size());
  return crc.checksum();
}

Records::Entry checked(MDB_val key, MDB_val stored) {
  if (stored.mv_size >= checksum_size) {
    const Records::Entry entry{as_view(key), as_view(stored).substr(checksum_size)};
    if (boost::endian::load_little_u32(static_cast<unsigned char*>(stored.mv_data)) ==
        checksum(entry.key, entry.value)) {
      return entry;
    }
  }
  throw_damaged("a record fails its checksum");
}

bool in_digest(std::string_view key) { return key.front() >= 'A' && key.front() <= 'Z'; }

/// The high half counts the records, and the low half sums their checksums.
std::uint64_t digest_of(std::string_view key, std::string_view value) {
  return (std::uint64_t{1} << 32U) + checksum(key, value);
}

}  // namespace

class LmdbRecords::Cursor {
 public:
  explicit Cursor(const LmdbRecords& records) : records_{records} {
    records.require(mdb_cursor_open(records.txn_.get(), records.dbi_, &cursor_));
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { mdb_cursor_close(cursor_); }

  std::optional<Entry> seek(std::string_view key) {
    const auto entry = move(MDB_SET_RANGE, as_val(key));
    if (entry && entry->key < key) {
      throw_damaged("its keys are out of order");
    }
    return entry;
  }

  /// The entry just below `key`, after seek(key) gave `found`.
  std::optional<Entry> step_back(std::string_view key, const std::optional<Entry>& found) {
    const auto entry = move(found ? MDB_PREV : MDB_LAST);
    if (entry && entry->key >= key) {
      throw_damaged("its keys are out of order");
    }
    return entry;
  }

  std::optional<Entry> move(MDB_cursor_op how, MDB_val key = {}) {
    MDB_val value{};
    const int code = mdb_cursor_get(cursor_, &key, &value, how);
    if (code == MDB_NOTFOUND) {
      return std::nullopt;
    }
    records_.require(code);
    return checked(key, value);
  }

 private:
  const LmdbRecords& records_;
  MDB_cursor* cursor_ = nullptr;
};

LmdbRecords::LmdbRecords(LmdbTxn txn, const std::filesystem::path& place, Age age)
    : txn_{std::move(txn)}, place_{place} {
  require(mdb_dbi_open(txn_.get(), nullptr, 0, &dbi_));
  if (age == Age::existing) {
    read_seal();
  }
}

void LmdbRecords::require(int code) const {
  if (code == MDB_CORRUPTED || code == MDB_PAGE_NOTFOUND) {
    throw_damaged(mdb_strerror(code));
  }
  if (code != MDB_SUCCESS) {
    throw log_error("use", place_, code);
  }
}

void LmdbRecords::read_seal() {
  const auto entry = Cursor{*this}.move(MDB_FIRST);
  if (!entry || entry->key != seal_key) {
    throw_damaged("it holds no xatm records");
  }
  Decoder in{entry->value};
  seal_.format = read_format(in, place_.native());
  in.get(seal_.writes);
  in.get(seal_.digest);
  in.expect_end();
}

std::optional<std::string_view> LmdbRecords::get(std::string_view key) const {
  Cursor cursor{*this};
  const auto found = cursor.seek(key);
  if (found && found->key == key) {
    return found->value;
  }
  // A damaged key can lead the search astray, but then it is one of the two that the search ended
  // between. If both are intact and enclose `key`, it is really absent.
  cursor.step_back(key, found);
  return std::nullopt;
}

std::optional<Records::Entry> LmdbRecords::before(std::string_view key) const {
  Cursor cursor{*this};
  return cursor.step_back(key, cursor.seek(key));
}

void LmdbRecords::scan(std::string_view from, const std::function<Visit(Entry)>& visit) const {
  static_cast<void>(before(from));  // proves that the scan starts in the right place
  Cursor cursor{*this};
  auto entry = cursor.seek(from);
  while (entry && visit(*entry) == Visit::next) {
    entry = cursor.move(MDB_NEXT);
  }
}

void LmdbRecords::verify() const {
  std::uint64_t digest = 0;
  scan("A", [&](Entry entry) {
    if (!in_digest(entry.key)) {
      return Visit::stop;
    }
    digest += digest_of(entry.key, entry.value);
    return Visit::next;
  });
  if (digest != seal_.digest) {
    throw_damaged("its records do not add up to their digest");
  }
}

std::size_t LmdbRecords::bytes_used() const {
  MDB_stat stat{};
  require(mdb_stat(txn_.get(), dbi_, &stat));
  return (stat.ms_branch_pages + stat.ms_leaf_pages + stat.ms_overflow_pages) * stat.ms_psize;
}

void LmdbRecords::put(std::string_view key, std::string_view value) {
  forget_in_digest(key);
  ++changes_;
  store(key, value);
  seal_.digest += in_digest(key) ? digest_of(key, value) : 0;
}

void LmdbRecords::erase(std::string_view key) {
  forget_in_digest(key);
  MDB_val name = as_val(key);
  if (const int code = mdb_del(txn_.get(), dbi_, &name, nullptr); code != MDB_NOTFOUND) {
    ++changes_;
    require(code);
  }
}

void LmdbRecords::forget_in_digest(std::string_view key) {
  if (const auto old = in_digest(key) ? get(key) : std::nullopt) {
    seal_.digest -= digest_of(key, *old);
  }
}

void LmdbRecords::store(std::string_view key, std::string_view value) {
  std::string stored(checksum_size, '\0');
  boost::endian::store_little_u32(reinterpret_cast<unsigned char*>(stored.data()),
                                  checksum(key, value));
  stored += value;
  MDB_val name = as_val(key);
  MDB_val data = as_val(stored);
  require(mdb_put(txn_.get(), dbi_, &name, &data, 0));
}

int LmdbRecords::commit() {
  store(seal_key, encode(seal_.format) + encode(successor(seal_.writes)) + encode(seal_.digest));
  // LMDB frees the handle even when the commit fails, so ownership ends before the call.
  errno = 0;
  const int code = mdb_txn_commit(txn_.release());
  // A disk that fills up within a write cuts it short. LMDB calls that EIO, but errno does not.
  return code == EIO && errno != EIO ? ENOSPC : code;
}

}  // namespace xatm::detail
