// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/contents.h"
#include "formats/parts.h"

namespace cairn {

// Folders that list their own parts. Each of these gives an error for every part that is missing.

/// DeepSpeed writes a file for each rank, and records in them how many ranks there were.
std::vector<Error> missingDeepSpeedRanks(const Path& folder, const FileNames& files, const Contents& contents);

/// A diffusers pipeline names its components in `model_index.json`, and each has a subfolder.
std::vector<Error> missingPipelineParts(const Path& folder, const FileNames& files, const Contents& contents);

/// Beside whole weights, all that DeepSpeed wrote for its ranks only serves resuming. Gives those tensors that role.
void markGatheredWeights(Contents& contents);

} // namespace cairn
