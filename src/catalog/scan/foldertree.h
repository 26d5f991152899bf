// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include "base/parallel.h"
#include <map>

namespace cairn {

inline constexpr std::string_view keptFolderName = "cairn-kept";

/// Whether it is a folder in which runs may lie.
bool isWorthEntering(const DirEntry& entry);

struct Declaration;

/// What kind of thing a file holds.
enum class Makeup {
    Unknown,   ///< Cairn cannot read it
    Model,     ///< weights, perhaps with more
    Optimizer, ///< its state alone
    Values,    ///< no tensors
    Data,      ///< tensors that are not named as a model's are
};

/// The layouts that users have declared for a folder.
struct OwnLayouts {
    std::vector<const Declaration*> layouts;
    std::vector<Error> problems;
};

/// Remembers the listings of one scan, since each is a round trip on a network mount. For one thread.
class FolderTree {
public:
    /// What `known` has listed is not listed again. That must outlive this, and go unused meanwhile.
    explicit FolderTree(FileSystem& fs, const FolderTree* known = nullptr)
        : m_fs(fs)
        , m_known(known)
    {
        trialLayouts = known ? known->trialLayouts : trialLayouts;
        isFarAway = known && known->isFarAway;
    }

    FileSystem& fs() const { return m_fs; }

    /// In natural order; empty if the folder cannot be listed. Valid until it is forgotten.
    const std::vector<DirEntry>& list(const Path& folder);
    /// Lists the folders in `folder` ahead of their use, if several workers can share that.
    void listAhead(const Path& folder);
    /// Why list() came back empty, if it failed.
    const std::optional<Error>& problem(const Path& folder);
    /// The entry of that name, compressed or not.
    const DirEntry* find(const Path& folder, std::string_view name);
    /// The files beneath a folder. A link to a file is described by its target.
    std::vector<TreeEntry> filesUnder(const Path& folder);
    /// The logs directly in a folder.
    const std::vector<Path>& logsIn(const Path& folder);

    /// Drops the listings of all that is beneath `folder`.
    void forgetBeneath(const Path& folder);

    /// Calls `work` with the number of threads that are worth starting for that many folders.
    template <typename Work>
    auto withWorkersFor(std::size_t folders, const Work& work) const
    {
        constexpr std::size_t leastWorthSharing = 8;
        if (isFarAway)
            return work(WaitingCrew(folders).workers());
        return work(folders < leastWorthSharing ? 1 : workers);
    }
    std::size_t workers = 1;
    bool isFarAway = false; ///< if so, every level of folders is shared among threads

    std::vector<const Declaration*> trialLayouts; ///< these are tried before all others
    // What else the scan has found out, by path.
    std::map<std::string, Makeup> makeups;
    std::map<std::string, OwnLayouts> ownLayouts;
    std::map<std::pair<std::string, const void*>, std::vector<Path>> outputs; ///< and by the patterns that were tried

private:
    struct Listing {
        std::vector<DirEntry> entries;
        std::optional<Error> problem;
        std::optional<std::vector<Path>> logs;
    };
    Listing& listing(const Path& folder);
    Listing read(const Path& folder) const;

    FileSystem& m_fs;
    const FolderTree* m_known;
    std::map<std::string, Listing> m_listings;
    std::pair<const std::string, Listing>* m_last = nullptr; ///< most questions are about the same folder as the last
};

} // namespace cairn
