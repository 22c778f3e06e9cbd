#include <xatm/file.hpp>

#include "resource/file/session.hpp"

namespace xatm {

NewFile::NewFile(const Branch& branch, std::string_view name, IfExists if_exists)
    : branch_{branch} {
  with_session<detail::files::FileSession>(
      branch_, [&](auto& session) { number_ = session.create(name, if_exists); });
}

void NewFile::write(std::string_view bytes) const {
  with_session<detail::files::FileSession>(branch_,
                                           [&](auto& session) { session.append(number_, bytes); });
}

}  // namespace xatm
