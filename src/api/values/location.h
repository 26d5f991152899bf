// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

namespace cairn {

/// A place in an archive: a folder, or a path on one of the user's rclone remotes.
struct ArchiveLocation {
    std::string remote; ///< empty for a folder
    Path path;          ///< absolute for a folder

    static bool namesRemote(std::string_view text) { return text.starts_with("rclone:"); }
    /// `rclone:REMOTE:PATH`, or a folder. A remote that is spelled out with its options is refused without being
    /// repeated: it may hold credentials, and from a stranger's file it could run a command.
    static Result<ArchiveLocation> parse(std::string_view text);

    std::string text() const;
    ArchiveLocation operator/(const Path& name) const;
    ArchiveLocation parent() const { return {remote, path.parent_path()}; }
    /// Cut to at most `depth` names past the folder of a run: 0 gives that folder, and 1 that of a checkpoint.
    ArchiveLocation cutAt(int depth) const;
};

/// Whether it is, or lies in, the folder that an archive has for a run.
bool liesInArchive(const Path& path);

} // namespace cairn
