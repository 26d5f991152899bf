// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "journal/packs/chains.h"

namespace cairn {

using Files = std::vector<FileInfo>;

/// The files at and beneath each of `roots`. A link counts as itself, not as its target.
Result<Files> filesBeneath(FileSystem& fs, const std::vector<Path>& roots);

/// What the files take on disk, with hard links counted once.
std::uint64_t allocatedTo(const Files& files);

/// Counts what deleting files gives back: their allocated size, and only once the last hard link to each has gone.
/// A reference gives back its pack, less what re-basing adds to the packs that depend on it.
class FreedSpace {
public:
    /// The files will be of runs with these homes.
    FreedSpace(FileSystem& fs, const std::set<Path>& homes, const Task& task);

    void add(const Files& files);
    /// What adding these would add to bytes().
    std::uint64_t gainFrom(const Files& files) const;
    std::uint64_t bytes() const { return m_bytes; }

    /// Beside bytes(), what any change in that home frees: the packs whose references Cairn has removed already.
    std::uint64_t unusedPacksIn(const Path& home) const;
    /// The homes whose packs lose a reference.
    std::set<Path> homesOfPacks() const;
    /// How many packs that stay would be re-based, if `more` went too.
    std::size_t rebasings(const Files& more = {}) const;

private:
    /// Those whose last link is among `files`.
    Files lastLinks(const Files& files) const;

    Chains m_chains;
    Task m_task;
    std::map<FileIdentity, std::uint64_t> m_linksGone;
    std::set<FileIdentity> m_referencesGone;
    std::uint64_t m_bytes = 0;
};

} // namespace cairn
