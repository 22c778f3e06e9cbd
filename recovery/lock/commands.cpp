#include "commands.hpp"

#include "../flags.hpp"

namespace xatm::cli {

CLI::App& LockCommands::add(CLI::App& app, const std::string& name, const std::string& summary,
                            Command command) {
  CLI::App& added = *app.add_subcommand(name, summary);
  added.callback([this, command] { chosen_ = command; });
  added.add_option("--server", arguments_.servers.url, "etcd[s]://, redis[s]:// or redlock[s]://")
      ->envname("XATM_LOCK_SERVER")
      ->required()
      ->option_text("URL");
  return added;
}

int LockCommands::take_command(std::span<char*> words) {
  using namespace std::string_view_literals;
  const auto dashes =
      std::find(std::find(words.begin(), words.end(), "lock"sv), words.end(), "--"sv);
  if (dashes != words.end()) {
    arguments_.command.assign(std::next(dashes), words.end());
  }
  return static_cast<int>(dashes - words.begin());
}

void LockCommands::declare(CLI::App& app) {
  const auto add_key = [this](CLI::App& command) {
    command.add_option("KEY", arguments_.key, "The lock's name")->required()->option_text(" ");
  };

  CLI::App& locking = add(app, "lock", "Run a command under a distributed lock", run_locked);
  add_duration(locking, "--ttl", arguments_.servers.ttl, "How long it outlives a crash; 10s");
  add_duration(locking, "--wait", arguments_.wait, "Give up after this long; 1h. 0s only tries");
  add_duration(locking, "--max-hold", arguments_.options.max_hold,
               "Stop the command after this long; 1d");
  add_key(locking);
  locking.footer(
      "After KEY come -- and the command, which is run without a shell, and finds its fencing\n"
      "token in $XATM_LOCK_TOKEN. The exit status is the command's own, or:\n"
      "  1  the lock was not taken\n"
      "  2  wrong usage\n"
      "  3  the lock was lost, and the command was stopped");

  add_choice(add(app, "locks", "List the distributed locks that are held", list_locks), "--json",
             arguments_.format, Format::json, "Print one JSON object");

  CLI::App& breaking = add(app, "unlock", "Break a distributed lock", break_lock);
  add_key(breaking);
  add_choice(breaking, "--yes", arguments_.consent.given, Consent::Given::yes,
             "Do not ask to confirm");
}

}  // namespace xatm::cli
