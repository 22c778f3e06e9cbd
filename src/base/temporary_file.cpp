#include "base/temporary_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <xatm/error.hpp>

#include "base/text.hpp"

namespace xatm::detail {
namespace {

void require_io(bool succeeded) {
  if (!succeeded) {
    throw Error{Errc::limit,
                "cannot keep the batch's input in a temporary file: " + errno_text(errno),
                "set TMPDIR to a writable directory with room for it"};
  }
}

}  // namespace

TemporaryFile::TemporaryFile() {
  std::error_code error;
  std::string name = std::filesystem::temp_directory_path(error) / "xatm-XXXXXX";
  errno = error.value();
  const int fd = error ? -1 : ::mkostemp(name.data(), O_CLOEXEC);
  require_io(fd >= 0);
  ::unlink(name.c_str());
  file_.reset(::fdopen(fd, "w+b"));
  require_io(file_ != nullptr);
}

void TemporaryFile::write(const void* data, std::size_t size) {
  require_io(::fwrite_unlocked(data, 1, size, file_.get()) == size);
}

void TemporaryFile::read(void* data, std::size_t size) {
  require_io(::fread_unlocked(data, 1, size, file_.get()) == size);
}

void TemporaryFile::seek(std::uint64_t offset) {
  require_io(std::fflush(file_.get()) == 0 &&
             ::fseeko(file_.get(), static_cast<off_t>(offset), SEEK_SET) == 0);
}

}  // namespace xatm::detail
