// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/footprint.h"

#include "catalog/state/packeddata.h"
#include "catalog/state/packledger.h"
#include "catalog/state/runstate.h"
#include "codec/pack/stores.h"

#include <set>

namespace cairn {
namespace {

void addOrphans(FileSystem& fs, const Path& keeper, std::vector<TreeEntry> candidates, Run& run)
{
    for (TreeEntry& file : candidates)
        file.path = behind(run.mounts, file.path);
    const Path home = keeper == run.path ? run.home : keeper;
    for (Orphan& orphan : orphansAmong(fs, keeper, home, candidates)) {
        run.trashBytes -= orphan.bytes;
        run.bytes += orphan.bytes;
        orphan.reference = run.knownAs(orphan.reference);
        run.orphans.push_back(std::move(orphan));
    }
}

void measurePacks(FolderTree& tree, Run& run)
{
    std::set<FileIdentity> own;
    for (Checkpoint& checkpoint : run.checkpoints) {
        for (const TreeEntry& file : addPackedData(tree.fs(), checkpoint))
            own.emplace(file.info.device, file.info.inode);
    }
    for (const Path& keeper : ownStateHolders(run)) {
        if (!tree.find(keeper, stateFolderName))
            continue;
        std::vector<TreeEntry> others;
        const std::vector<TreeEntry> packs = tree.filesUnder(pack::storeOf(keeper));
        for (const TreeEntry& file : packs) {
            const bool isOwn = own.contains({file.info.device, file.info.inode});
            (isOwn ? run.bytes : run.trashBytes) += file.info.size;
            if (!isOwn)
                others.push_back(file);
        }
        const Path real = behind(run.mounts, keeper);
        if (!others.empty())
            addOrphans(tree.fs(), real, std::move(others), run);
        if (!packs.empty() && (!run.orphans.empty() || !run.mounts.empty()))
            pack::rememberStore(pack::storeOf(real));
    }
}

void measureTrashOf(FolderTree& tree, const Path& folder, const Path& home, Run& run)
{
    if (!tree.find(home, stateFolderName))
        return;
    for (const DirEntry& operation : tree.list(trashFolder(home))) {
        for (const TreeEntry& file : tree.filesUnder(rebased(folder, home, trashFolder(home) / operation.name)))
            run.trashBytes += file.info.size;
    }
}

} // namespace

std::vector<Path> ownStateHolders(const Run& run)
{
    std::vector<Path> folders{run.path};
    for (const Path& annex : run.annexes) {
        if (const Path known = run.knownAs(annex); isWithin(known, run.path))
            folders.push_back(known);
    }
    return folders;
}

void measureFootprint(FolderTree& tree, Run& run)
{
    measurePacks(tree, run);
    measureTrashOf(tree, run.path, run.home, run);
    for (const Mount& mount : run.mounts)
        measureTrashOf(tree, mount.target, mount.home, run);
}

} // namespace cairn
