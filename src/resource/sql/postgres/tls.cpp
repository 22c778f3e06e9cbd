#include "resource/sql/postgres/tls.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cstdlib>
#include <fstream>
#include <map>
#include <vector>

#include "base/network.hpp"
#include "resource/sql/postgres/client.hpp"

namespace xatm::detail::postgres {
namespace {

using Keywords = std::map<std::string, std::string>;

/// Takes ownership of `options`.
Keywords keywords_in(PQconninfoOption* options) {
  const Owned<PQconninfoOption> owned{options};
  Keywords keywords;
  for (; options != nullptr && options->keyword != nullptr; ++options) {
    keywords[options->keyword] = options->val != nullptr ? options->val : "";
  }
  return keywords;
}

/// Only a connection merges the URL with the service file and the environment. This one has an
/// impossible value, so it fails after that and before it opens a socket.
Keywords keywords_in_effect(const std::string& url) {
  const std::array<const char*, 4> keys{"dbname", "password", "target_session_attrs", nullptr};
  const std::array<const char*, 4> values{url.c_str(), "-", "-", nullptr};
  const Owned<PGconn> stillborn{PQconnectStartParams(keys.data(), values.data(), 1)};
  return keywords_in(PQconninfo(stillborn.get()));
}

std::string variable_or(const char* name, const std::string& otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

std::string home_directory() {
  passwd account{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  ::getpwuid_r(::geteuid(), &account, texts.data(), texts.size(), &found);
  return variable_or("HOME", found != nullptr ? found->pw_dir : "");
}

/// libpq uses the first file that has the service's section.
bool service_sets_sslmode(const std::string& service) {
  for (const std::string& path :
       {variable_or("PGSERVICEFILE", home_directory() + "/.pg_service.conf"),
        variable_or("PGSYSCONFDIR", "/etc/postgresql-common") + "/pg_service.conf"}) {
    std::ifstream file{path};
    bool inside = false;
    for (std::string line; std::getline(file, line);) {
      boost::trim(line);
      if (inside && (line.starts_with('[') || line.starts_with("sslmode="))) {
        return !line.starts_with('[');
      }
      inside = inside || line.starts_with('[' + service + ']');
    }
    if (inside) {
      break;
    }
  }
  return false;
}

/// libpq does not say whether "prefer" was chosen or is its own default. Channel binding verifies
/// the server by the password, with no certificate.
bool has_chosen(const std::string& url, Keywords& in_effect) {
  Keywords written = keywords_in(PQconninfoParse(url.c_str(), nullptr));
  const std::string service =
      written["service"].empty() ? variable_or("PGSERVICE", "") : written["service"];
  return in_effect["sslmode"] != "prefer" || in_effect["channel_binding"] == "require" ||
         !written["sslmode"].empty() || !variable_or("PGSSLMODE", "").empty() ||
         (!service.empty() && service_sets_sslmode(service));
}

/// Of each pair in the two lists, `hostaddr` says where the connection goes.
bool leaves_the_machine(Keywords& in_effect) {
  std::vector<std::string> hosts;
  std::vector<std::string> addresses;
  const auto is_comma = [](char letter) { return letter == ','; };
  boost::split(hosts, in_effect["host"], is_comma);
  boost::split(addresses, in_effect["hostaddr"], is_comma);
  hosts.resize(std::max(hosts.size(), addresses.size()));
  addresses.resize(hosts.size());
  for (std::size_t at = 0; at < hosts.size(); ++at) {
    const std::string& target = addresses[at].empty() ? hosts[at] : addresses[at];
    const bool is_socket = target.empty() || target.starts_with('/') || target.starts_with('@');
    if (!is_socket && !is_loopback(target)) {
      return true;
    }
  }
  return false;
}

/// libpq has the word "system" only from version 16.
bool wants_system_authorities(const std::string& sslrootcert) {
  return sslrootcert.empty()
             ? ::access((home_directory() + "/.postgresql/root.crt").c_str(), F_OK) != 0
             : sslrootcert == "system" && PQlibVersion() < 160'000;
}

}  // namespace

TlsDefaults tls_defaults(const std::string& url) {
  Keywords in_effect = keywords_in_effect(url);
  TlsDefaults defaults;
  // One mode serves a whole list of hosts, so a single one elsewhere decides for all.
  if (leaves_the_machine(in_effect) && !has_chosen(url, in_effect)) {
    defaults.sslmode = in_effect["sslmode"] = "verify-full";
  }
  if (in_effect["sslmode"] == "verify-full") {
    if (wants_system_authorities(in_effect["sslrootcert"])) {
      defaults.sslrootcert = system_authorities().value_or("");
    }
    if (in_effect["host"].empty()) {  // libpq would have no name to look for in the certificate
      defaults.host = in_effect["hostaddr"];
    }
  }
  return defaults;
}

}  // namespace xatm::detail::postgres
