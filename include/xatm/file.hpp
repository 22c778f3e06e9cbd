#pragma once

#include <cstddef>
#include <string_view>
#include <xatm/branch.hpp>

namespace xatm {

enum class IfExists : bool { refuse, replace };

/// A file in the directory of a file:// resource. It appears there, whole, if the transaction
/// commits. It is valid as long as the Transaction is, and any failure dooms that.
class NewFile {
 public:
  /// `name` has no directory part.
  /// @throws Error  Errc::statement if the file exists and may not be replaced. The commit looks
  ///                again.
  NewFile(const Branch& branch, std::string_view name, IfExists if_exists = IfExists::refuse);

  /// Adds to its end.
  void write(std::string_view bytes) const;

 private:
  Branch branch_;
  std::size_t number_ = 0;
};

}  // namespace xatm
