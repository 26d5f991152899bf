// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <optional>
#include <vector>

namespace cairn {

/// Looks along `PATH`, passing over its relative entries.
std::optional<Path> findProgram(std::string_view name);

struct ProgramResult {
    bool succeeded = false;
    std::string output; ///< the end of what it wrote to either stream
};

enum class Stream { Output, Errors };
using Listener = std::function<void(Stream, std::string_view)>;

struct ProgramEnd {
    int status = 0; ///< as waitpid() gives it
    bool timedOut = false;

    bool succeeded() const { return status == 0 && !timedOut; }
};

/// Runs `command[0]`, which is a path, with no shell. A stop or the timeout ends it and all that it started.
/// It reads `input`, if there is one, and is ended before it sees the end of an input that cannot be read.
Result<ProgramEnd> superviseProgram(const std::vector<std::string>& command, const Listener& listener,
                                    std::optional<std::chrono::seconds> timeout, const Task& task,
                                    const SourcePtr& input = {});

/// The same, with no timeout.
Result<ProgramResult> runProgram(const std::vector<std::string>& command, const Task& task);

} // namespace cairn
