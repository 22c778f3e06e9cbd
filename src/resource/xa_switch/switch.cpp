#include "resource/xa_switch/switch.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <mutex>

#include "base/text.hpp"

namespace xatm::detail::xa {
namespace {

struct Meaning {
  const char* name;
  Errc code;
  const char* words;
};

Meaning meaning_of(int code) {
  switch (code) {
    case XA_RBROLLBACK: return {"XA_RBROLLBACK", Errc::statement, "it rolled the branch back"};
    case XA_RBCOMMFAIL: return {"XA_RBCOMMFAIL", Errc::unreachable, "its communications failed"};
    case XA_RBDEADLOCK: return {"XA_RBDEADLOCK", Errc::deadlock, "it found a deadlock"};
    case XA_RBINTEGRITY: return {"XA_RBINTEGRITY", Errc::statement, "the work broke a constraint"};
    case XA_RBOTHER: return {"XA_RBOTHER", Errc::statement, "it rolled the branch back"};
    case XA_RBPROTO: return {"XA_RBPROTO", Errc::statement, "it met a fault in its own protocol"};
    case XA_RBTIMEOUT: return {"XA_RBTIMEOUT", Errc::timeout, "the branch took too long"};
    case XA_RBTRANSIENT: return {"XA_RBTRANSIENT", Errc::serialization, "it asks for a retry"};
    case XA_RETRY: return {"XA_RETRY", Errc::lock_timeout, "it cannot do that yet"};
    case XAER_ASYNC: return {"XAER_ASYNC", Errc::statement, "another call is under way"};
    case XAER_RMERR: return {"XAER_RMERR", Errc::statement, "it failed"};
    case XAER_NOTA: return {"XAER_NOTA", Errc::statement, "it does not know the branch"};
    case XAER_INVAL: return {"XAER_INVAL", Errc::statement, "it refuses the arguments"};
    case XAER_PROTO: return {"XAER_PROTO", Errc::statement, "it finds the call out of place"};
    case XAER_RMFAIL: return {"XAER_RMFAIL", Errc::connection_lost, "it is unavailable"};
    case XAER_DUPID: return {"XAER_DUPID", Errc::statement, "it has that branch already"};
    case XAER_OUTSIDE: return {"XAER_OUTSIDE", Errc::usage, "the thread is in a local transaction"};
    default: return {nullptr, Errc::statement, "that is no answer to this call"};
  }
}

const xa_switch_t& find_switch(const SwitchAddress& address, const std::string& resource) {
  const auto refusal = [&](std::string_view cause, const char* remedy) {
    return Error{Errc::config, fmt::format("resource '{}': {}", resource, printable(cause)),
                 remedy};
  };
  // Lazily, since a library that also has a dynamic switch refers to ax_reg.
  void* library = ::dlopen(address.library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    throw refusal(::dlerror(), "correct the library's path in the url, or install what it needs");
  }
  const auto* found = static_cast<const xa_switch_t*>(::dlsym(library, address.symbol.c_str()));
  if (found == nullptr) {
    throw refusal(fmt::format("{} exports no {}", address.library, address.symbol),
                  "after ?switch= write the name of its xa_switch_t, from the vendor's manual");
  }
  if ((found->flags & TMREGISTER) != 0) {
    throw refusal("its switch uses dynamic registration, which xatm does not support",
                  "name the vendor's static switch instead");
  }
  if (found->xa_open_entry == nullptr || found->xa_close_entry == nullptr ||
      found->xa_start_entry == nullptr || found->xa_end_entry == nullptr ||
      found->xa_rollback_entry == nullptr || found->xa_prepare_entry == nullptr ||
      found->xa_commit_entry == nullptr || found->xa_recover_entry == nullptr ||
      found->xa_forget_entry == nullptr) {
    throw refusal(fmt::format("{} lacks an entry point", address.symbol),
                  "check that it is an xa_switch_t");
  }
  return *found;
}

}  // namespace

const Switch& load_switch(const SwitchAddress& address, const std::string& resource) {
  static std::mutex mutex;
  // Never destroyed, since a thread closes its switches as it ends.
  static auto& loaded = *new std::map<SwitchAddress, Switch>;
  const std::lock_guard lock{mutex};
  if (const auto found = loaded.find(address); found != loaded.end()) {
    return found->second;
  }
  const int rmid = static_cast<int>(loaded.size()) + 1;
  return loaded.emplace(address, Switch{find_switch(address, resource), rmid, address.open})
      .first->second;
}

XID to_xid(std::string_view branch) {
  const auto gtrid = static_cast<long>(branch.find('@'));
  XID xid{format_id, gtrid, std::ssize(branch) - gtrid, {}};
  std::ranges::copy(branch.substr(0, XIDDATASIZE), std::begin(xid.data));
  return xid;
}

std::string name_of(const XID& xid) {
  const std::string_view data{std::begin(xid.data), std::end(xid.data)};
  const auto gtrid = static_cast<std::size_t>(std::clamp<long>(xid.gtrid_length, 0, MAXGTRIDSIZE));
  const auto bqual = static_cast<std::size_t>(std::clamp<long>(xid.bqual_length, 0, MAXBQUALSIZE));
  // After a crash Berkeley DB remembers only the data.
  if (gtrid == 0) {
    return std::string{data.substr(0, data.find_last_not_of('\0') + 1)};
  }
  return xid.formatID == format_id
             ? std::string{data.substr(0, gtrid + bqual)}
             : fmt::format("{}.{}.{}", xid.formatID, to_hex(data.substr(0, gtrid)),
                           to_hex(data.substr(gtrid, bqual)));
}

Error failure(const std::string& resource, std::string_view call, int code) {
  const Meaning meaning = meaning_of(code);
  const std::string name = meaning.name != nullptr ? meaning.name : std::to_string(code);
  const std::string cause =
      fmt::format("resource '{}' answered {} with {}: {}", resource, call, name, meaning.words);
  if (call == "xa_open") {
    return {code == XAER_INVAL ? Errc::config : Errc::unreachable, cause,
            "check its `open` string, and that the resource manager is running", name};
  }
  return {meaning.code, cause, "see the resource manager's own log", name};
}

}  // namespace xatm::detail::xa
