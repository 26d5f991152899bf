// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cli/commands.h"

#include <variant>

namespace cairn::cli {

inline constexpr int usageStatus = 2;

struct Invocation {
    Command command;
    Arguments arguments;
};

/// The verb to run; or the exit status, once help or a complaint has been printed.
std::variant<Invocation, int> parseCommandLine(int argc, char** argv);

} // namespace cairn::cli
