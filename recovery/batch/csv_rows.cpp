#include "csv_rows.hpp"

#include <csv.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/text.hpp"

namespace xatm::cli {
namespace {

constexpr std::size_t block_bytes = std::size_t{64} << 10U;
constexpr std::size_t longest_row = std::size_t{64} << 20U;
constexpr unsigned char lenient = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;
constexpr unsigned char strict = lenient | CSV_STRICT | CSV_STRICT_FINI;

class Parser {
 public:
  Parser(const CsvFormat& format, const std::function<Reading(CsvRow&)>& take)
      : format_{format}, take_{take} {
    csv_init(&parser_, format.strict_from <= 1 ? strict : lenient);
    csv_set_delim(&parser_, static_cast<unsigned char>(format.separator));
    csv_set_blk_size(&parser_, block_bytes);
    if (format.spaces == CsvFormat::Spaces::are_text) {
      csv_set_space_func(&parser_, [](unsigned char) { return 0; });
    }
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&parser_); }

  [[nodiscard]] Reading parse(std::string_view block) {
    unended_ += block.size();
    const bool whole =
        csv_parse(&parser_, block.data(), block.size(), end_cell, end_row, this) == block.size();
    require(whole, "a quote is out of place",
            "quote the whole cell, and double each quote inside it");
    require(unended_ < longest_row, "the row takes more than 64 MiB",
            "look for a quote that is never closed");
    return reading_;
  }

  void finish() {
    const bool closed = csv_fini(&parser_, end_cell, end_row, this) == 0;
    require(closed, "a quote is never closed", "check that the file is complete");
  }

 private:
  void require(bool holds, const char* fault, const char* remedy) const {
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    if (!holds && reading_ == Reading::go_on) {
      throw bad_line(row_.line, fault, remedy);
    }
  }

  /// No exception may pass through libcsv.
  template <class Step>
  static void in_callback(void* self, const Step& step) noexcept {
    auto& parser = *static_cast<Parser*>(self);
    try {
      if (parser.reading_ == Reading::go_on) {
        step(parser);
      }
    } catch (...) {
      parser.thrown_ = std::current_exception();
      parser.reading_ = Reading::stop;
    }
  }

  static void end_cell(void* data, std::size_t size, void* self) noexcept {
    in_callback(self,
                [&](Parser& parser) { parser.add_cell(static_cast<const char*>(data), size); });
  }
  static void end_row(int terminator, void* self) noexcept {
    in_callback(self, [&](Parser& parser) { parser.add_row(terminator); });
  }

  void add_cell(const char* data, std::size_t size) {
    auto& cell = row_.cells.emplace_back();
    if (data == nullptr) {
      return;
    }
    const std::string& text = cell.emplace(data, size);
    for (std::size_t at = 0; at < size; ++at) {
      line_ += text[at] == '\n' || (text[at] == '\r' && text[at + 1] != '\n') ? 1 : 0;
    }
  }

  void add_row(int terminator) {
    // libcsv takes CR LF for two ends.
    line_ +=
        std::exchange(last_end_, terminator) == '\r' && terminator == '\n' && row_.cells.empty()
            ? 0
            : 1;
    const bool is_blank = std::ranges::all_of(row_.cells, [](const auto& cell) {
      return !cell || cell->find_first_not_of(" \t") == std::string::npos;
    });
    // With one column, "" is the only way to write an empty text.
    if (!is_blank || (row_.cells.size() == 1 && row_.cells.front() == "")) {
      reading_ = take_(row_);
    }
    row_.cells.clear();
    row_.line = line_;
    unended_ = 0;
    csv_set_opts(&parser_, line_ >= format_.strict_from ? strict : lenient);
  }

  const CsvFormat& format_;
  const std::function<Reading(CsvRow&)>& take_;
  csv_parser parser_{};
  CsvRow row_{1};
  std::uint64_t line_ = 1;
  std::size_t unended_ = 0;
  int last_end_ = 0;
  Reading reading_ = Reading::go_on;
  std::exception_ptr thrown_;
};

}  // namespace

void read_csv(std::FILE* file, const CsvFormat& format,
              const std::function<Reading(CsvRow&)>& take) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  Parser parser{format, take};
  std::string buffer(block_bytes, '\0');
  const bool rewound = std::fseek(file, 0, SEEK_SET) == 0;
  for (bool is_first = true; std::feof(file) == 0; is_first = false) {
    std::string_view block{buffer.data(), std::fread(buffer.data(), 1, buffer.size(), file)};
    if (!rewound || std::ferror(file) != 0) {
      throw Error{Errc::usage, "it cannot be read: " + detail::errno_text(errno),
                  "name a CSV file, or - for standard input"};
    }
    block.remove_prefix(is_first && block.starts_with(byte_order_mark) ? byte_order_mark.size()
                                                                       : 0);
    if (parser.parse(block) == Reading::stop) {
      return;
    }
  }
  parser.finish();
}

}  // namespace xatm::cli
