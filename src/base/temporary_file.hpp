#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>

namespace xatm::detail {

struct CloseFile {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// A nameless file under $TMPDIR, for a batch's input. Every failure is an Errc::limit.
class TemporaryFile {
 public:
  TemporaryFile();

  void write(const void* data, std::size_t size);
  void read(void* data, std::size_t size);
  void seek(std::uint64_t offset);
  void rewind() { seek(0); }
  [[nodiscard]] File release() && { return std::move(file_); }

 private:
  File file_;
};

}  // namespace xatm::detail
