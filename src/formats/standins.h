// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"
#include "formats/completeness.h"

#include <set>

namespace cairn {

/// What other tools have made of the files of a checkpoint folder.
struct StandIns {
    FileNames parts;            ///< by the name that each had: `model.pt.xz` under `model.pt`
    std::set<Path> splitParts;  ///< such as `model.pt.001`, the first of which would look truncated
    std::vector<Path> archives; ///< such as `weights.7z`, whose names do not say what they hold
};

/// Reads the first bytes of those files whose names leave a doubt.
StandIns standInsAmong(FileSystem& fs, const FileNames& files);

/// `name` less the suffixes of other tools that compress, encrypt or stand in for a file: "a.pt.gz.gpg" gives "a.pt".
std::string_view withoutForeignSuffixes(std::string_view name);

/// Whether files with this extension are notes, logs or pictures, which are kept beside a checkpoint's data.
bool isCompanionExtension(std::string_view extension);

} // namespace cairn
