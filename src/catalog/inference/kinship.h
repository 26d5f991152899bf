// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

namespace cairn {

/// How the weights of a series relate to one another.
enum class Kinship {
    Unknown,   ///< they cannot be read, or show nothing
    Unrelated, ///< as after separate initialisations
    Spread,    ///< alike, but all equally far apart, as models that were tuned from one start are
    Drifting,  ///< alike, and further apart the more lies between them
};

/// Compares samples of the first two and the last two of `saves`, which are in order. Only a stop fails.
Result<Kinship> kinshipOf(FileSystem& fs, const std::vector<const Checkpoint*>& saves, const Task& task);

} // namespace cairn
