// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <map>

namespace cairn {

/// Of what lies directly in one folder.
struct Fingerprint {
    std::string digest; ///< of the names, sizes and times
    Timestamp newest = 0;
};

using Fingerprints = std::map<Path, Fingerprint>;

/// Of every folder at and beneath `folder` that a scan would look at. It opens no file, so it is cheap enough to poll,
/// which unlike notifications also works on network mounts.
Result<Fingerprints> fingerprintsOf(FileSystem& fs, const Path& folder, const Task& task);

/// The folders that are new, gone or changed.
std::vector<Path> changedFolders(const Fingerprints& before, const Fingerprints& after);

} // namespace cairn
