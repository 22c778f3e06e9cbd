// A batch's input in a nameless temporary file. So it is known whole before any of it is applied,
// in little memory, even if it came from a pipe.

#include <boost/crc.hpp>

#include "base/temporary_file.hpp"
#include "batch/input.hpp"
#include "log/value_codec.hpp"

namespace xatm::detail {
namespace {

class Spool final : public Input {
 public:
  explicit Spool(const Batch& batch) {
    batch.input([this](const Values& item) { append(item); });
    file_.rewind();
  }

  [[nodiscard]] std::uint64_t fingerprint() const override { return crc_.checksum(); }
  [[nodiscard]] std::optional<std::uint64_t> known_size() const override { return size_; }
  [[nodiscard]] std::uint64_t measure() override { return size_; }

  void visit(Transaction& /*tx*/, BatchId /*run*/, ItemRange range, std::vector<Values>& items,
             const std::function<void()>& work) override {
    read(range, items);
    work();
  }

 private:
  static constexpr std::uint64_t items_per_mark = 256;

  void append(const Values& item) {
    if (size_++ % items_per_mark == 0) {
      marks_.push_back(bytes_);
    }
    const std::string bytes = encode_values(item);
    const std::size_t length = bytes.size();
    file_.write(&length, sizeof length);
    file_.write(bytes.data(), length);
    crc_.process_bytes(bytes.data(), length);
    bytes_ += sizeof length + length;
  }

  void read(ItemRange range, std::vector<Values>& items) {
    const std::lock_guard lock{mutex_};
    if (const std::uint64_t marked = range.begin - range.begin % items_per_mark;
        next_ < marked || next_ > range.begin) {
      next_ = marked;
      file_.seek(marks_.at(marked / items_per_mark));
    }
    items.reserve(range.size());
    for (std::string bytes; next_ < range.end; ++next_) {
      std::size_t length = 0;
      file_.read(&length, sizeof length);
      bytes.resize(length);
      file_.read(bytes.data(), length);
      if (next_ >= range.begin) {
        items.push_back(decode_values(bytes));
      }
    }
  }

  TemporaryFile file_;
  /// CRC-64/XZ. It is stored with the run, so how it is computed is part of the log's format.
  boost::crc_optimal<64, 0x42F0E1EBA9EA3693, ~0ULL, ~0ULL, true, true> crc_;
  std::uint64_t size_ = 0;
  std::uint64_t bytes_ = 0;
  std::vector<std::uint64_t> marks_;

  std::mutex mutex_;
  std::uint64_t next_ = 0;
};

}  // namespace

std::unique_ptr<Input> spool_input(const Batch& batch) { return std::make_unique<Spool>(batch); }

}  // namespace xatm::detail
