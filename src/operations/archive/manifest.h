// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <optional>
#include <vector>

namespace cairn {

// An archive has a folder for each run, and in that a place for each checkpoint: its files under the paths that they
// had in the run, and a manifest. docs/archives.md describes it.

inline constexpr std::string_view manifestName = "cairn-manifest.json";
inline constexpr int manifestVersion = 1;
inline constexpr std::uint64_t largestManifest = 64 * MiB;

struct ManifestEntry {
    Path path;
    bool folder = false;
    std::uint64_t bytes = 0;
    std::string sha256;
    std::uint32_t mode = 0;
    Timestamp modified = 0;

    CAIRN_FIELDS(path, folder, bytes, sha256, mode, modified)
};

/// Its paths are relative to the run.
struct Manifest {
    int version = manifestVersion;
    Path run; ///< where that was
    Path checkpoint;
    std::optional<std::int64_t> step;
    std::optional<double> epoch;
    Metrics metrics;
    std::vector<Path> parts;
    std::vector<ManifestEntry> entries; ///< the parts and all in them, each folder before its contents

    std::uint64_t bytes() const;
    Timestamp modified() const;

    CAIRN_FIELDS(version, run, checkpoint, step, epoch, metrics, parts, entries)
};

std::string textOf(const Manifest& manifest);
/// An archive may be a stranger's, so a path that leads out of the run, or into its state, is an error.
Result<Manifest> parseManifest(std::string_view text, const Path& file);

} // namespace cairn
