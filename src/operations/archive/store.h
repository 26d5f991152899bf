// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/location.h"
#include "operations/archive/manifest.h"

#include <map>
#include <memory>
#include <vector>

namespace cairn {

/// A file on its way to an archive.
struct Outgoing {
    Path name;            ///< from the root of the store
    Path from;            ///< empty for a file of text
    bool unpacks = false; ///< `from` is a reference, and the archive gets the original
    std::string text;

    Result<SourcePtr> open(FileSystem& fs, const Task& task) const;
};

/// What lies at and beneath one location, by names that are relative to it.
class ArchiveStore {
public:
    enum class Existing { Kept, Replaced };
    /// The SHA-256 of each file, or why there is none.
    using Digests = std::map<Path, Result<std::string>>;

    virtual ~ArchiveStore() = default;

    /// Fails unless it can be reached and read. It need not exist yet.
    virtual Result<> requireReachable(const Task& task) = 0;
    /// The texts of the manifests, by their folders.
    virtual Result<std::map<Path, std::string>> readManifests(const Task& task) = 0;
    /// The folders at the root and down to two levels beneath it.
    virtual Result<std::vector<Path>> listFolders(const Task& task) = 0;
    /// No file has its name before it is whole and durable. Where it can, the root is made as private as `like`.
    virtual Result<> send(const std::vector<Outgoing>& files, Existing existing, const Path& like, Task& task) = 0;
    /// Reads every byte of them from where they are kept.
    virtual Result<Digests> readBack(const std::vector<Path>& names, Task& task) = 0;
    /// Copies a file, or the `files` in a folder, to `to`, and syncs them. The folders that they go in are there.
    virtual Result<> fetch(const Path& name, const std::vector<Path>& files, const Path& to, Task& task) = 0;
};

std::unique_ptr<ArchiveStore> folderStore(FileSystem& fs, const Path& root);
Result<std::unique_ptr<ArchiveStore>> rcloneStore(FileSystem& fs, const ArchiveLocation& root);

inline Result<std::unique_ptr<ArchiveStore>> openStore(FileSystem& fs, const ArchiveLocation& root)
{
    return root.remote.empty() ? folderStore(fs, root.path) : rcloneStore(fs, root);
}

Result<std::string> sha256Of(ByteSource& source, Task& task);

} // namespace cairn
