// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/state/packledger.h"

namespace cairn {

/// By the folder that has the store.
using Ledgers = std::map<Path, PackLedger>;

/// The packs in the stores of some runs, and the references that keep them.
/// A pack goes once Cairn has removed its last reference, and the packs that are coded against it have other bases.
class Chains {
public:
    struct Pack {
        Path home;
        FileInfo info;
        Path base;
        std::vector<Path> dependents;
        std::vector<FileIdentity> references;
        bool isHeld = false; ///< a reference to it may lie somewhere else
    };

    struct Rebasing {
        Path pack;
        Path base; ///< empty for none
    };

    /// What becomes of one pack that has no base and of all that build on it, dependents last.
    struct Clearing {
        std::vector<Path> unused;
        std::vector<Rebasing> rebasings;
    };

    explicit Chains(FileSystem& fs)
        : m_fs(&fs)
    {
    }

    /// Adds the stores that the lock of `home` guards. References count wherever they lie beneath it, under any name.
    /// If it fails it adds nothing: a pack must never seem unused because something could not be read.
    /// `own` has the ledgers as this process left them, which count in place of the files.
    Result<> survey(const Path& home, const Ledgers& own = {});
    /// Takes the word of the user that no reference to the pack is left anywhere.
    void giveUp(const Path& pack);

    /// As they should now be.
    const Ledgers& ledgers() const { return m_ledgers; }

    const std::map<Path, Pack>& packs() const { return m_packs; }
    std::vector<Path> roots() const;
    /// Null unless it is a reference to one of these packs.
    const std::set<Path>* rootsKeptBy(FileIdentity file) const;

    /// `isGone` picks references to treat as if they had gone.
    Clearing clearingOf(const Path& root, const std::function<bool(const FileIdentity&)>& isGone = {}) const;
    /// The bytes that it frees, less an estimate of how far the re-based packs grow.
    std::uint64_t gainFrom(const Clearing& clearing, const Task& task) const;

private:
    Result<std::uint64_t> estimate(const Path& pack, const Path& base, const Task& task) const;

    FileSystem* m_fs;
    std::map<Path, Pack> m_packs;
    Ledgers m_ledgers;
    std::map<FileIdentity, std::set<Path>> m_rootsByReference;
    mutable std::map<std::pair<Path, Path>, std::uint64_t> m_estimates;
};

} // namespace cairn
