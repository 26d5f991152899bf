// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <optional>

namespace cairn {

// A path on another machine is written `ssh://[USER@]HOST[:PORT]/PATH`. All before PATH is its origin. Such a path
// can be joined and cut like any other, but must never be given to absolutePath().

inline constexpr std::string_view sshScheme = "ssh://";

inline bool isRemote(const Path& path)
{
    return path.native().starts_with(sshScheme);
}

/// "ssh://gpubox", or nothing for a path of this machine.
std::string originOf(const Path& path);
/// "gpubox", without the user and the port.
std::string hostOf(const Path& path);
/// As its own machine knows it. `/~/runs` becomes `./runs`, since an agent works in the home folder.
Path withoutOrigin(const Path& path);
/// The other way, for an absolute path or one that begins with `~`. An empty origin changes nothing.
Path withOrigin(std::string_view origin, const Path& path);

/// The parts of an origin. None can be taken for an option or a command.
struct Login {
    std::string user; ///< empty leaves it to ssh
    std::string host;
    std::optional<int> port;

    static Result<Login> parse(std::string_view origin);
};

} // namespace cairn
