// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "operations/planners.h"

namespace cairn {

// What compressing and restoring share.

void skip(Plan& plan, const Path& path, std::uint64_t bytes, std::string reason);

/// A reason to leave the files of a checkpoint alone, if it is only a link to a folder somewhere else.
std::optional<Reason> liesBehindLink(const Checkpoint& checkpoint);

std::vector<TreeEntry> selectedFiles(const Selection& selection, const Checkpoint& checkpoint);

/// Whether a file may be replaced by `output`. If not, since that would free nothing or overwrite something, the plan
/// says why.
Result<bool> mayReplace(FileSystem& fs, Plan& plan, const TreeEntry& file, const Path& output);

struct Transcoding {
    const Checkpoint* checkpoint = nullptr;
    PlanItem item;
    TranscodeStep step; ///< all but what the item says
};

/// Adds these to the plan in order. Fails if the run's disk would run out of room on the way.
Result<> addTranscodings(FileSystem& fs, Plan& plan, const Run& run, std::vector<Transcoding> transcodings);

} // namespace cairn
