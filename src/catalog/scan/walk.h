// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "catalog/scan/assemble.h"

#include <set>

namespace cairn {

/// Walks down a tree and through its links to folders, and hands over each run once all beneath it has been seen.
class Walk {
public:
    /// The tree and the task are those of the thread that calls it. If the walk's tree has several workers, it is
    /// called on several threads at once.
    using Receiver = std::function<Result<>(RunParts, FolderTree&, const Task&)>;

    Walk(FolderTree& tree, Task& task, Receiver receiver);

    /// Returns what belongs to no run.
    Result<RunParts> run(const Path& start);
    /// Goes on through the links that run() met, and those behind them, where `isWanted` says so.
    Result<> followLinks(const std::function<bool(const Link&)>& isWanted, RunParts& rest);

    /// The folders with a `.cairn/`, other than those behind a mount.
    std::vector<Path> stateOwners;
    /// If set, only the folders on the way to it and beneath it are entered. Sizes and links are then incomplete.
    Path focus;
    /// Whether a folder with a log and no checkpoint yet is a run.
    bool findsUnsavedRuns = false;

private:
    enum class Seeks { Runs, Saves, Nothing };

    bool isInFocus(const Path& folder) const;
    bool wasWalked(const Path& folder) const;
    Result<RunParts> visit(const Path& folder, Seeks seeks);
    Result<> visitAll(const std::vector<Path>& folders, std::size_t workers, RunParts& parts);
    Result<> visitLinks(const std::vector<Link>& links, const std::set<std::string>& owned, RunParts& parts);
    Result<> deliverOwn(RunParts& parts, bool hasRunsBeneath);
    Result<> deliver(RunParts parts);
    Result<> deliverUnsaved(const std::vector<Path>& folders);

    FolderTree& m_tree;
    Task& m_task;
    Receiver m_receiver;
    std::size_t m_runs = 0;
    Link m_via;
    std::set<Path> m_claimedFolders; ///< those above the logs that runs have outside themselves
    std::vector<Link> m_doors;       ///< links to folders, yet to be followed
    std::shared_ptr<std::set<Path>> m_walked = std::make_shared<std::set<Path>>(); ///< where earlier walks began
};

} // namespace cairn
