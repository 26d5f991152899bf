// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <nlohmann/json_fwd.hpp>

#include <set>

namespace cairn {

// What Cairn keeps about a run in its `.cairn/` folder. docs/state.md describes the files.

inline constexpr int stateVersion = 1;

Path stateFolder(const Path& run);
Path pinsFile(const Path& run);
Path promotionFile(const Path& run);
Path trashFolder(const Path& run);

/// How the state names a checkpoint: relative to the run, and the same whether or not it is compressed.
Path stateKey(const Path& run, const Path& checkpoint);

struct Promotion {
    Path source; ///< a state key, like the next two
    Path destination;
    Path trainerBest; ///< the trainer's own choice, whose record the promotion may have replaced
    std::string time;
    std::string user;
};

struct RunState {
    std::set<Path> pins;
    std::optional<Promotion> promotion;
};

/// Missing files mean an empty state. Damaged ones, and those of a later version, are errors.
Result<RunState> readRunState(FileSystem& fs, const Path& run);

std::string pinsText(const std::set<Path>& pins);
std::string promotionText(const Promotion& promotion);

/// A state file, checked to be of a version that this Cairn knows. Null if it does not exist.
Result<nlohmann::json> readVersionedFile(FileSystem& fs, const Path& file);

} // namespace cairn
