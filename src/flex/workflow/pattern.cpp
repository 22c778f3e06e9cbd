#include "flex/workflow/pattern.hpp"

namespace xatm::detail {

bool is_out_of_service(const Error& error) {
  switch (error.code()) {
    case Errc::unreachable:
    case Errc::connection_lost:
    case Errc::reply_lost:
    case Errc::pool_exhausted:
    case Errc::unsuitable_server:
    case Errc::wrong_database: return true;
    default: return false;
  }
}

std::string current_fault() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

}  // namespace xatm::detail
