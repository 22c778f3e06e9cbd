#include "resource/participant.hpp"

namespace xatm::detail {

bool Participant::leads_to_primary(Connection& connection) const {
  try {
    if (!connection.hung_up()) {
      require_still_primary(connection);
    }
  } catch (const Error&) {
    connection.sever();
  }
  return !connection.broken();
}

}  // namespace xatm::detail
