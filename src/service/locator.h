// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/scanner.h"
#include "operations/context.h"

namespace cairn {

/// A run's links, and the bases of its incremental files, that lead to none of its own checkpoints.
std::vector<Link> referencesOutOf(const Run& run);

/// Works out what the paths in a request mean: a file, a checkpoint, a run or a folder of runs.
class Locator {
public:
    Locator(FileSystem& fs, FactsCache& facts)
        : m_fs(fs)
        , m_facts(facts)
    {
    }

    /// Absolute, with links followed, other than a run's mounts. A link to a file keeps its own name, since it may be a
    /// checkpoint of its run.
    Result<Path> real(const Path& path) const;
    /// As real(), but a link to a folder keeps its name too if it is a checkpoint of its run.
    Result<Path> named(const Path& path) const;
    /// As real(), for a path that may not be there.
    Path place(const Path& path) const;
    /// The longest start of `path` that leads somewhere.
    Path nearestFolder(const Path& path) const;

    /// The link to a folder that `path` ends in or near, and that real() follows.
    std::optional<Link> linkFollowed(const Path& path) const;
    /// The links and pointers around that one, which a scan of the real path would not meet.
    std::vector<Link> linksOnTheWay(const Path& path) const;

    /// The runs that `paths` touch, each with the part of it that they name. The paths are as real() or named() gives.
    Result<std::vector<Selection>> selectReal(const std::vector<Path>& paths, Depth depth, Task& task) const;
    /// The same, for paths as the user gave them.
    Result<std::vector<Selection>> select(const std::vector<Path>& paths, Depth depth, Task& task) const;

    /// Every checkpoint that `paths` name. One file of a folder checkpoint stands alone.
    Result<std::vector<Checkpoint>> checkpoints(const std::vector<Path>& paths, Task& task) const;
    /// Fails if `path` names several.
    Result<Checkpoint> checkpoint(const Path& path, Task& task) const;

private:
    /// A file or folder as a checkpoint of no run.
    Result<Checkpoint> loose(const Path& path) const;
    Result<Selection> looseSelection(const Path& path, Depth depth, Task& task) const;

    FileSystem& m_fs;
    FactsCache& m_facts;
};

} // namespace cairn
