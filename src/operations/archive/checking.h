// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/validation.h"
#include "operations/archive/store.h"

#include <map>
#include <set>
#include <vector>

namespace cairn {

/// A checkpoint as an archive has it.
struct ArchivedCopy {
    ArchiveLocation place;
    Manifest manifest;
};

/// Reads manifests, those of one folder only once.
class ManifestReader {
public:
    ManifestReader(FileSystem& fs, const Task& task)
        : m_fs(fs)
        , m_task(task)
    {
    }

    /// That of a checkpoint's place. NotFound if it has none, and so was never finished or is gone.
    Result<Manifest> at(const ArchiveLocation& place);
    /// The places at, around or beneath a location, with a manifest or not. NotFound if there are none.
    Result<std::vector<ArchiveLocation>> placesIn(const ArchiveLocation& location);

private:
    Result<> readAll(const ArchiveLocation& root);

    FileSystem& m_fs;
    const Task& m_task;
    std::map<std::string, std::string> m_texts; ///< by their places
    std::set<std::string> m_readFolders;
};

/// Whether a path as the user gave it names an archive, or something in one.
bool namesArchive(FileSystem& fs, const Path& path);

/// Reads every byte of the copy at a place, and compares it with its manifest. What is missing or differs is a finding.
/// An archive that cannot be reached is an error, since that says nothing of the copy. With no `name`, the result goes
/// by the copy's own.
Result<Validation> checkCopy(FileSystem& fs, ManifestReader& manifests, const ArchiveLocation& place, const Path& name,
                             Task& task);

} // namespace cairn
