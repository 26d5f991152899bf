// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/location.h"
#include "base/bytesource.h"

#include <map>
#include <optional>
#include <vector>

namespace cairn {

/// Runs the user's own rclone, with no shell. Its configuration and credentials never pass through Cairn.
class Rclone {
public:
    struct Reply {
        std::string output;
        std::map<Path, std::string> failures; ///< of single files, by their names
        std::optional<Error> error;           ///< NotFound if the location is not there
    };

    /// Fails, saying how to get it, if it is not on the PATH. Errors name `location`.
    static Result<Rclone> find(const ArchiveLocation& location);

    /// Fails only if rclone cannot be run, or is stopped. It advances `task` by the bytes that rclone reports.
    Result<Reply> run(const std::vector<std::string>& options, const std::vector<std::string>& operands, Task& task,
                      const SourcePtr& input = {}) const;
    /// The same, but rclone's own failure is one too.
    Result<> require(const std::vector<std::string>& options, const std::vector<std::string>& operands, Task& task,
                     const SourcePtr& input = {}) const;

    /// How rclone spells a location.
    static std::string operandFor(const ArchiveLocation& location);

private:
    Path m_program;
    Path m_name;
};

/// A message of rclone's, less what may be secret: the user and query of each address, and the values of the
/// environment variables that are named as credentials are.
std::string withoutSecrets(std::string message);

} // namespace cairn
