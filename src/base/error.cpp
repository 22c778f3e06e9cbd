#include <utility>
#include <xatm/error.hpp>

namespace xatm {

struct Error::Details {
  Errc code;
  std::string message;
  std::string cause;
  std::string remedy;
  std::string server_code;
};

Error::Error(Errc code, std::string cause, std::string remedy, std::string server_code) {
  std::string message = cause + "; " + remedy;
  details_ = std::make_shared<const Details>(Details{code, std::move(message), std::move(cause),
                                                     std::move(remedy), std::move(server_code)});
}

const char* Error::what() const noexcept { return details_->message.c_str(); }
Errc Error::code() const noexcept { return details_->code; }
const std::string& Error::cause() const noexcept { return details_->cause; }
const std::string& Error::remedy() const noexcept { return details_->remedy; }
const std::string& Error::server_code() const noexcept { return details_->server_code; }

bool Error::transient() const noexcept {
  return code() == Errc::deadlock || code() == Errc::serialization || code() == Errc::lock_timeout;
}

namespace {
Error headed(const std::string& heading, const Error& reason) {
  return {reason.code(), heading + reason.cause(), reason.remedy(), reason.server_code()};
}
}  // namespace

TransactionError::TransactionError(const Error& reason, std::string id)
    : Error{reason}, id_{std::make_shared<const std::string>(std::move(id))} {}

RolledBack::RolledBack(const Error& reason, std::string id)
    : TransactionError{headed("rolled back: ", reason), std::move(id)} {}

InDoubt::InDoubt(const Error& reason, std::string id)
    : TransactionError{headed("in doubt: ", reason), std::move(id)} {}

Mixed::Mixed(const Error& reason, std::string id)
    : TransactionError{headed("mixed outcome: ", reason), std::move(id)} {}

std::string_view to_string(Errc code) noexcept {
  switch (code) {
    case Errc::config: return "config";
    case Errc::usage: return "usage";
    case Errc::limit: return "limit";
    case Errc::forked: return "forked";
    case Errc::unreachable: return "unreachable";
    case Errc::access_denied: return "access_denied";
    case Errc::unsuitable_server: return "unsuitable_server";
    case Errc::pool_exhausted: return "pool_exhausted";
    case Errc::connection_lost: return "connection_lost";
    case Errc::statement: return "statement";
    case Errc::parameters: return "parameters";
    case Errc::conversion: return "conversion";
    case Errc::deadlock: return "deadlock";
    case Errc::serialization: return "serialization";
    case Errc::lock_timeout: return "lock_timeout";
    case Errc::timeout: return "timeout";
    case Errc::prepare_slots: return "prepare_slots";
    case Errc::escaped: return "escaped";
    case Errc::reply_lost: return "reply_lost";
    case Errc::log_io: return "log_io";
    case Errc::log_full: return "log_full";
    case Errc::wrong_log: return "wrong_log";
    case Errc::wrong_database: return "wrong_database";
    case Errc::different_input: return "different_input";
    case Errc::newer_format: return "newer_format";
    case Errc::stale_token: return "stale_token";
    case Errc::row_count: return "row_count";
    case Errc::interrupted: return "interrupted";
    case Errc::unsuitable_table: return "unsuitable_table";
  }
  return "unknown";
}

}  // namespace xatm
