#pragma once

#include <CLI/CLI.hpp>

#include "commands.hpp"

namespace xatm::cli {

void declare_exec(CLI::App& command, ExecArguments& arguments);
void declare_batch(CLI::App& command, BatchArguments& arguments);

}  // namespace xatm::cli
