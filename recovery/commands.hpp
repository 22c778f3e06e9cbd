#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>
#include <xatm/xatm.hpp>

#include "admin/intervention.hpp"
#include "admin/parked.hpp"
#include "batch/arguments.hpp"
#include "exit_status.hpp"

namespace xatm::cli {

struct Context {
  Config config;
  /// "xatm", with --config if that was given, for the commands that we suggest.
  std::string program;
};

enum class Format : std::uint8_t { text, json, prometheus };

struct ExecArguments {
  std::vector<Step> steps;
  Options options;
};

/// What every command that overrides xatm takes.
struct Consent {
  enum class Given : bool { no, yes };
  Given given = Given::no;
  std::string reason;
};

/// Prints the consequences, and asks unless consent was given.
/// @throws detail::Refused
void confirm(const Consent& consent, const std::vector<std::string>& consequences);

ExitStatus exec(const Context& context, const ExecArguments& arguments, Format format);
ExitStatus batch(const Context& context, const BatchArguments& arguments, Format format);
ExitStatus status(const Context& context, Format format, const std::optional<std::string>& once);
ExitStatus status_watch(const Context& context, Format format,
                        const std::optional<std::string>& once);
ExitStatus recover_dry_run(const Context& context);
ExitStatus recover_watch(const Context& context);
ExitStatus adopt(const Context& context, const Consent& consent);
ExitStatus move_log(const Context& context, const std::string& directory, const Consent& consent);
ExitStatus prune(const Context& context, const detail::PruneTargets& targets,
                 const Consent& consent);
ExitStatus audit(const Context& context, Format format);
ExitStatus check(const Context& context);

}  // namespace xatm::cli
