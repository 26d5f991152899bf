// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "cli/commands.h"

#include <variant>

namespace cairn::cli {

inline constexpr int usageStatus = 2;

struct Invocation {
    std::function<Result<int>(const Context&)> command;
    CommonFlags flags;
};

struct OptionHelp {
    std::vector<std::string> flags; ///< none for an operand
    std::string value;              ///< what it takes, such as DIR or {min,max}; empty for a switch
    std::string text;
    bool isRequired = false;
    bool repeats = false;
};

struct VerbHelp {
    std::string group;
    std::string family; ///< the verb before it, as `rules` is before `save`
    std::string name;
    std::string text;
    std::vector<OptionHelp> options;
};

/// What the man page and the shell's completion are made from.
std::vector<VerbHelp> describeVerbs();

/// The verb to run; or the exit status, once help or a complaint has been printed.
std::variant<Invocation, int> parseCommandLine(int argc, char** argv);

} // namespace cairn::cli
