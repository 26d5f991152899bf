// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/journal.h"
#include "actions/planners.h"
#include "base/text.h"
#include "catalog/runstate.h"

namespace cairn {

Result<Plan> planPin(const Run& run, const std::vector<Path>& checkpoints, bool pinned, const PlanContext& context)
{
    Plan plan{pinned ? Operation::Pin : Operation::Unpin};
    RunChange change{run.home};
    CAIRN_TRY(expectState(context.fs, change, run));
    std::set<Path> pins = CAIRN_TRY(readRunState(context.fs, run.path)).pins;
    bool isWithinReach = false;
    for (const Path& checkpoint : checkpoints) {
        const Path key = stateKey(run.path, checkpoint);
        if (pinned ? pins.insert(key).second : pins.erase(key) > 0)
            plan.items.push_back({checkpoint});
        isWithinReach = isWithinReach || run.find(checkpoint)->kind != CheckpointKind::Kept;
    }
    if (pinned && isWithinReach && context.isLive(run))
        plan.notes.emplace_back("This run may still be training, and its trainer's own rotation ignores pins. A copy "
                                "would be out of its reach.");
    if (plan.items.empty())
        return plan;
    change.steps.push_back(CAIRN_TRY(recordStep(context.fs, pinsFile(run.path), pinsText(pins))));
    plan.add(std::move(change));
    return plan;
}

Result<Plan> planNote(FileSystem& fs, const Run& run, const Path& checkpoint, const std::string& text)
{
    if (!isUtf8(text))
        return fail(ErrorKind::Usage, {}, "the note is not valid UTF-8");
    RunChange change{run.home};
    CAIRN_TRY(expect(fs, change, notesFile(run.path)));
    std::map<Path, Note> notes = CAIRN_TRY(readRunState(fs, run.path)).notes;
    if (const Path key = stateKey(run.path, checkpoint); text.empty())
        notes.erase(key);
    else
        notes[key] = {text, formatLocalTime(now()), currentUser()};
    change.steps.push_back(CAIRN_TRY(recordStep(fs, notesFile(run.path), notesText(notes))));
    Plan plan{Operation::Note};
    plan.items.push_back({checkpoint});
    plan.add(std::move(change));
    return plan;
}

Result<Plan> planRank(FileSystem& fs, const Run& run, const MetricChoice& choice)
{
    CAIRN_TRY(requireKnownState(run));
    const auto ranking = choice.isEmpty() ? std::nullopt : std::optional(CAIRN_TRY(resolveMetric(run, choice)));
    RunChange change{run.home};
    CAIRN_TRY(expect(fs, change, rankingFile(run.path)));
    change.steps.push_back(CAIRN_TRY(recordStep(fs, rankingFile(run.path), rankingText(ranking))));
    Plan plan{Operation::Rank};
    plan.items.push_back({run.path});
    plan.add(std::move(change));
    return plan;
}

} // namespace cairn
