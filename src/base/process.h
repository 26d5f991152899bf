// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/task.h"

#include <optional>
#include <vector>

namespace cairn {

/// Looks along `PATH`, passing over its relative entries.
std::optional<Path> findProgram(std::string_view name);

struct ProgramResult {
    bool succeeded = false;
    std::string output; ///< the end of what it wrote to either stream
};

/// Runs `command[0]`, which is a path, with no shell and no input. A stop ends it.
Result<ProgramResult> runProgram(const std::vector<std::string>& command, const Task& task);

} // namespace cairn
