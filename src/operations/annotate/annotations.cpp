// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/annotate/annotations.h"
#include "base/text.h"
#include "catalog/scan/foldertree.h"
#include "catalog/state/runstate.h"
#include "formats/roles.h"
#include "journal/entry.h"
#include "operations/planners.h"
#include "policy/ranking.h"

#include <algorithm>

namespace cairn {
namespace {

/// Behind a mount, the home there speaks of a checkpoint too, for someone who comes by the real path. The run still
/// does, since the files may move on without that state.
bool speaksOf(const Path& keeper, const Run& run, const Path& checkpoint)
{
    const auto isItsHome = [&](const Mount& mount) { return mount.home == keeper && isWithin(checkpoint, mount.link); };
    return keeper == run.path || std::ranges::any_of(run.mounts, isItsHome);
}

/// All whose state may speak of the run's checkpoints.
std::set<Path> keepersOf(const Run& run)
{
    std::set<Path> keepers(run.annexes.begin(), run.annexes.end());
    keepers.insert(run.path);
    for (const Mount& mount : run.mounts)
        keepers.insert(mount.home);
    return keepers;
}

Path keyIn(const Path& keeper, const Run& run, const Path& checkpoint)
{
    return stateKey(keeper, keeper == run.path ? checkpoint : behind(run.mounts, checkpoint));
}

Result<> addRecord(FileSystem& fs, const Path& home, const Path& file, std::string text, Plan& plan)
{
    RunChange change{home};
    CAIRN_TRY(expect(fs, change, file));
    change.steps.push_back(CAIRN_TRY(recordStep(fs, file, std::move(text))));
    plan.add(std::move(change));
    return {};
}

} // namespace

Result<std::vector<Path>> changePins(FileSystem& fs, const Run& run, const std::vector<Path>& pinned,
                                     const std::vector<Path>& unpinned, Plan& plan)
{
    std::map<Path, Path> homes;
    for (const Path& keeper : keepersOf(run))
        homes[keeper] = run.home;
    if (std::ranges::any_of(unpinned, [&](const Path& path) { return !isWithin(path, run.path); })) {
        for (const Path& above : {run.path.parent_path(), run.path.parent_path().parent_path()})
            homes.emplace(above, above);
    }
    std::set<Path> changed;
    const CheckpointIndex index(run);
    for (const auto& [keeper, home] : homes) {
        const std::set<Path> before = CAIRN_TRY(readRunState(fs, keeper)).pins;
        std::set<Path> pins = before;
        for (const Path& path : unpinned) {
            const Checkpoint* save = index.find(path);
            for (const Path& part : save ? save->roots() : std::vector{path}) {
                if (pins.erase(keyIn(keeper, run, part)) > 0)
                    changed.insert(path);
            }
        }
        for (const Path& path : pinned) {
            if (speaksOf(keeper, run, path) && pins.insert(keyIn(keeper, run, path)).second)
                changed.insert(path);
        }
        if (pins != before)
            CAIRN_TRY(addRecord(fs, home, pinsFile(keeper), pinsText(pins), plan));
    }
    return std::vector(changed.begin(), changed.end());
}

Result<Plan> planPin(const Run& run, const std::vector<Path>& checkpoints, bool pinned, const PlanContext& context)
{
    Plan plan{pinned ? Operation::Pin : Operation::Unpin};
    const std::vector<Path> none;
    for (const Path& path :
         CAIRN_TRY(changePins(context.fs, run, pinned ? checkpoints : none, pinned ? none : checkpoints, plan)))
        plan.items.push_back({path});
    const auto isWithinReach = [](const Path& path) { return nameOf(path.parent_path()) != keptFolderName; };
    if (pinned && std::ranges::any_of(checkpoints, isWithinReach) && context.isLive(run))
        plan.note(NoticeCode::TrainerIsLive,
                  "This run may still be training, and its trainer's own rotation ignores pins. A copy "
                  "would be out of its reach.");
    return plan;
}

Result<Plan> planNote(FileSystem& fs, const Run& run, const Path& checkpoint, const std::string& text)
{
    if (!isUtf8(text))
        return fail(ErrorKind::Usage, {}, "the note is not valid UTF-8");
    Plan plan{Operation::Note};
    plan.items.push_back({checkpoint});
    for (const Path& keeper : keepersOf(run)) {
        std::map<Path, Note> notes = CAIRN_TRY(readRunState(fs, keeper)).notes;
        const Path key = keyIn(keeper, run, checkpoint);
        const bool isItsPlace = speaksOf(keeper, run, checkpoint);
        bool hadOne = false;
        for (const Path& part : run.find(checkpoint)->roots())
            hadOne = notes.erase(keyIn(keeper, run, part)) > 0 || hadOne;
        if (isItsPlace && !text.empty())
            notes[key] = {text, formatLocalTime(now()), currentUser()};
        if (isItsPlace || hadOne)
            CAIRN_TRY(addRecord(fs, run.home, notesFile(keeper), notesText(notes), plan));
    }
    return plan;
}

Result<Plan> planMark(FileSystem& fs, const Run& run, const std::vector<Path>& checkpoints,
                      std::optional<bool> areSaves)
{
    CAIRN_TRY(requireKnownState(run));
    Plan plan{Operation::Mark};
    const CheckpointIndex index(run);
    std::set<std::string> series;
    for (const Path& path : checkpoints) {
        const Checkpoint& checkpoint = *index.find(path);
        if (!checkpoint.isOriginal())
            return fail(ErrorKind::Refused, path, "it is a copy, which no rule removes, and not one of a series");
        if (checkpoint.basis == Basis::Registered && areSaves == true)
            return fail(ErrorKind::Refused, path, "the {} layout lets no rule remove it", run.layout);
        series.insert(checkpoint.series);
        plan.items.push_back({path});
    }
    std::set<Path> keys;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.isOriginal() || !series.contains(checkpoint.series))
            continue;
        for (const Path& part : checkpoint.roots()) { // one of them may come to stand alone
            if (part == checkpoint.path || roleOfFile(nameOf(part)) == Role::Weights)
                keys.insert(seriesKey(part));
        }
    }
    for (const Path& keeper : keepersOf(run)) {
        const std::map<Path, bool> before = CAIRN_TRY(readRunState(fs, keeper)).series;
        std::map<Path, bool> marks = before;
        for (const Path& key : keys) {
            marks.erase(key);
            if (areSaves && speaksOf(keeper, run, checkpoints[0]))
                marks[key] = *areSaves;
        }
        if (marks != before)
            CAIRN_TRY(addRecord(fs, run.home, seriesFile(keeper), seriesText(marks), plan));
    }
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
