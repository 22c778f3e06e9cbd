#include "base/command.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace xatm::bench {
namespace {

std::filesystem::path write_config(const Site& site) {
  const Config config = site.config();
  std::filesystem::path path = site.directory / "xatm.toml";
  std::ofstream file{path};
  file << fmt::format("name = '{}'\nlog = '{}'\n", config.name, config.log.filename().string());
  for (const auto& [name, resource] : config.resources) {
    file << fmt::format("[resources.{}]\nurl = '{}'\npassword_env = '{}'\ntime_zone = 'UTC'\n",
                        name, resource.url, resource.password_env);
  }
  return path;
}

bool succeeds(std::vector<std::string> command, const std::filesystem::path& output) {
  std::vector<char*> argv(command.size() + 1, nullptr);
  for (std::size_t index = 0; index < command.size(); ++index) {
    argv[index] = command[index].data();
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error{error, std::generic_category(), "cannot run " + command[0]};
  }
  int status = 0;
  return waitpid(pid, &status, 0) == pid && status == 0;
}

std::string last_line(const std::filesystem::path& path) {
  std::ifstream file{path};
  std::string last;
  for (std::string line; std::getline(file, line);) {
    last = line;
  }
  return last;
}

}  // namespace

CommandCost run_command(const Site& site, const std::string& verb) {
  const std::filesystem::path config = write_config(site);
  const std::filesystem::path output = site.directory / "output";
  const std::filesystem::path peak = site.directory / "peak";
  const Stopwatch stopwatch;
  // Through GNU time, because Linux counts this process's memory in the peak of a direct child.
  if (!succeeds({"time", "--format=%M", "--output", peak, XATM_COMMAND, "--config", config, verb},
                output)) {
    throw std::runtime_error{fmt::format("`xatm {}` failed: {}", verb, last_line(output))};
  }
  return {stopwatch.elapsed(), std::stod(last_line(peak)) * 1024};
}

}  // namespace xatm::bench
