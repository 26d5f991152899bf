// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/inference/fields.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

struct NamedEntry {
    const DirEntry* entry;
    Numbering numbering;
};

/// Compares the names of the entries, each with those of its own extension.
std::vector<NamedEntry> numberEntries(const std::vector<const DirEntry*>& entries, bool trustsLoners);

/// Settles whether the files of one folder are worth listing, where their names leave that open.
/// It opens only a few files of each series.
class Siblings {
public:
    Siblings(FolderTree& tree, const Path& folder, const std::vector<NamedEntry>& entries)
        : m_tree(tree)
        , m_folder(folder)
        , m_entries(entries)
    {
    }

    std::size_t countOf(const std::string& series) { return membersOf(series).files.size(); }
    std::int64_t highestOf(const std::string& series) { return membersOf(series).highest; }
    /// Whether the folder has a name under which downloads are kept as often as saves are.
    bool mayBeDownloads() const;
    /// Whether a number that no word explains counts saves, as in `unet_200`, and not layers, as in `resnet-50`.
    bool countsSaves(const ParsedName& name);
    /// `data_aug_epoch1.pt` sounds like data, so its contents decide, once for its whole series.
    bool holdsModels(const std::string& series, const DirEntry& entry);
    /// Whether its files hold the same weights by name and shape, as saves do and shards and data do not.
    bool repeatsOneModel(const std::string& series);

    bool holdsTensors(const DirEntry& entry) const;
    bool wasSavedByTorch(const DirEntry& entry) const;
    /// A zip file whose first member is `data`, as Stable-Baselines3 writes.
    bool isZippedAgent(const DirEntry& entry) const;

private:
    struct Members {
        std::vector<const DirEntry*> files;
        std::size_t notRound = 0; ///< how many have a number that is no multiple of 5
        std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
        std::int64_t highest = 0;
        std::optional<bool> repeatsOneModel;
    };

    Members& membersOf(const std::string& series);
    /// Whether the folder, or the one that it is the container of, has a log.
    bool isBesideALog();

    FolderTree& m_tree;
    const Path& m_folder;
    const std::vector<NamedEntry>& m_entries;
    std::map<std::string, Members> m_series;
    std::map<std::string, bool> m_holdsModels;
};

} // namespace cairn
