#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <string>

#include "support/session.hpp"
#include "support/wait.hpp"

namespace xatm::test {

/// Changes a setting for the server's later sessions, and puts it back.
class ChangedSetting {
 public:
  ChangedSetting(Server server, std::string name, const std::string& value)
      : server_{server}, name_{std::move(name)} {
    if (server == Server::mysql) {
      before_ = Session::open(server, "")->text("SELECT @@global." + name_);
    }
    apply(value);
  }
  ChangedSetting(const ChangedSetting&) = delete;
  ChangedSetting& operator=(const ChangedSetting&) = delete;
  ~ChangedSetting() {
    const bool number = before_.find_first_not_of("0123456789.") == std::string::npos;
    apply(server_ == Server::postgres  ? "DEFAULT"
          : number && !before_.empty() ? before_
                                       : "'" + before_ + "'");
  }

 private:
  void apply(const std::string& value) const {
    const auto session = Session::open(server_, "");
    if (server_ == Server::mysql) {
      session->run(fmt::format("SET GLOBAL {} = {}", name_, value));
      return;
    }
    const std::string loaded = "SELECT extract(epoch FROM pg_conf_load_time())";
    const std::string earlier = session->text(loaded);
    session->run(fmt::format("ALTER SYSTEM SET {} = {}", name_, value));
    session->run("SELECT pg_reload_conf()");
    EXPECT_TRUE(eventually([&] { return session->text(loaded) != earlier; }));
    session->run("CHECKPOINT");  // whose process tells the others of a synchronous standby
  }

  Server server_;
  std::string name_;
  std::string before_;
};

}  // namespace xatm::test
