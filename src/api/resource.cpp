#include <fmt/format.h>

#include <xatm/resource.hpp>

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

}  // namespace xatm
