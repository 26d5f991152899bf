// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/planners.h"
#include "catalog/runstate.h"

namespace cairn {

Result<Plan> planPin(FileSystem& fs, const Run& run, const std::vector<Path>& checkpoints, bool pinned)
{
    Plan plan{pinned ? Operation::Pin : Operation::Unpin};
    RunChange change{run.home};
    CAIRN_TRY(expectState(fs, change, run));
    std::set<Path> pins = CAIRN_TRY(readRunState(fs, run.path)).pins;
    for (const Path& checkpoint : checkpoints) {
        const Path key = stateKey(run.path, checkpoint);
        if (pinned ? pins.insert(key).second : pins.erase(key) > 0)
            plan.items.push_back({checkpoint});
    }
    if (plan.items.empty())
        return plan;
    if (pinned)
        plan.notes.emplace_back("A pin binds Cairn alone: a trainer that is still running may delete the checkpoint.");
    change.steps.push_back(CAIRN_TRY(recordStep(fs, pinsFile(run.path), pinsText(pins))));
    plan.changes.push_back(std::move(change));
    return plan;
}

} // namespace cairn
