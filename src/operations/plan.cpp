// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/plan.h"

#include "catalog/state/runstate.h"

#include <algorithm>

namespace cairn {

bool Plan::removes() const
{
    if (std::ranges::any_of(parts, &Plan::removes))
        return true;
    return operation != Operation::Undo && operation != Operation::Archive
           && std::ranges::any_of(changes, [](const RunChange& change) {
                  return std::ranges::any_of(change.steps, &Step::is<TrashStep>);
              });
}

std::vector<const RunChange*> Plan::allChanges() const
{
    std::vector<const RunChange*> all;
    for (const RunChange& change : changes)
        all.push_back(&change);
    for (const Plan& part : parts)
        std::ranges::copy(part.allChanges(), std::back_inserter(all));
    return all;
}

void Plan::add(RunChange change)
{
    const auto same = std::find_if(changes.rbegin(), changes.rend(),
                                   [&](const RunChange& other) { return other.run.native() == change.run.native(); });
    if (same == changes.rend())
        return changes.push_back(std::move(change));
    same->freedBytes += change.freedBytes;
    same->isWitness = same->isWitness || change.isWitness;
    std::ranges::move(change.givesUp, std::back_inserter(same->givesUp));
    std::ranges::move(change.outsideReferences, std::back_inserter(same->outsideReferences));
    same->createsHome = same->createsHome || change.createsHome;
    std::ranges::move(change.steps, std::back_inserter(same->steps));
    std::ranges::move(change.expectations, std::back_inserter(same->expectations));
}

Result<> expect(FileSystem& fs, RunChange& change, const Path& path)
{
    std::string state = CAIRN_TRY(stateOf(fs, path));
    change.expectations.push_back({path, std::move(state)});
    return {};
}

Result<> expect(FileSystem& fs, RunChange& change, const Checkpoint& checkpoint)
{
    for (const Path& root : checkpoint.roots())
        CAIRN_TRY(expect(fs, change, root));
    // Validation may have taken minutes, and what it judged must be what is there now.
    for (const TreeEntry& file : checkpoint.files) {
        const auto info = statTarget(fs, file.path);
        if (file.info.type == FileType::File
            && (!info || info->size != file.info.size || info->modified != file.info.modified))
            return fail(ErrorKind::Refused, file.path, "it changed while the plan was being made; try again");
    }
    return {};
}

Result<> expectState(FileSystem& fs, RunChange& change, const Run& run)
{
    CAIRN_TRY(expect(fs, change, pinsFile(run.path)));
    for (const Mount& mount : run.mounts)
        CAIRN_TRY(expect(fs, change, pinsFile(mount.home)));
    for (const Path& annex : run.annexes)
        CAIRN_TRY(expect(fs, change, pinsFile(annex)));
    CAIRN_TRY(expect(fs, change, rankingFile(run.path)));
    CAIRN_TRY(expect(fs, change, seriesFile(run.path)));
    return expect(fs, change, promotionFile(run.path));
}

} // namespace cairn
