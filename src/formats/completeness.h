// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"

namespace cairn {

/// The files of a checkpoint folder, by their path within it less any wrapper's suffix.
using FileNames = std::map<std::string, Path>;

// Folders that list their own parts. Each of these gives an error for every part that is missing.

/// DeepSpeed writes a file for each rank, and records in them how many ranks there were.
std::vector<Error> missingDeepSpeedRanks(const Path& folder, const FileNames& files, const Contents& contents);

/// A diffusers pipeline names its components in `model_index.json`, and each has a subfolder.
std::vector<Error> missingPipelineParts(const Path& folder, const FileNames& files, const Contents& contents);

} // namespace cairn
