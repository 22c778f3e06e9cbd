#include <fmt/format.h>

#include <xatm/file.hpp>
#include <xatm/resource.hpp>

#include "resource/file/session.hpp"
#include "resource/plain/participant.hpp"
#include "transaction/branch_state.hpp"

namespace xatm {

void detail::lend_session(const Branch& branch, const std::function<bool(ResourceSession&)>& work) {
  branch.state().attempt_any([&](Connection& connection) {
    if (ResourceSession* session = session_of(connection); session == nullptr || !work(*session)) {
      throw Error{Errc::usage,
                  fmt::format("resource '{}' is not of that kind", connection.resource()),
                  "write files on a file:// resource, and ask with_session() for the type that "
                  "`connect` returns"};
    }
  });
}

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
