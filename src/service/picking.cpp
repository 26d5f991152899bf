// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "policy/leaderboard.h"
#include "policy/ranking.h"
#include "service/answers.h"
#include "service/selecting.h"

#include <algorithm>

namespace cairn {
namespace {

Result<std::vector<std::shared_ptr<const Run>>> entrantsOf(Workspace& workspace, const LeaderboardRequest& request,
                                                           Task& task)
{
    std::vector<std::shared_ptr<const Run>> entrants;
    const auto addNew = [&](Run run) {
        assessRun(workspace, run);
        entrants.push_back(std::make_shared<const Run>(std::move(run)));
    };
    if (!request.runs) {
        for (Run& run : CAIRN_TRY(scanSome(workspace, request.folder, task)).runs)
            addNew(std::move(run));
        return entrants;
    }
    for (const Path& path : *request.runs) {
        if (auto known = workspace.roster.find(path))
            entrants.push_back(std::move(known));
        else
            addNew(CAIRN_TRY(loadRun(workspace, path, Depth::Headers, task)).run);
    }
    return entrants;
}

/// The best is always one that a trainer can open, but the user should know of a better one.
void warnOfBetterInArchive(const Run& run, const MetricChoice& choice, Pick& pick)
{
    const auto metric = resolveMetric(run, choice);
    if (!metric)
        return;
    const Run absent{.checkpoints = run.archived};
    const std::vector<const Checkpoint*> ranked = rankBy(absent, *metric);
    const auto score = run.find(pick.path)->metric(metric->name);
    if (!ranked.empty() && score
        && isBetter(ranked[0]->metric(metric->name).value_or(*score), *score, metric->direction))
        pick.warnings.push_back({ErrorKind::NotFound, ranked[0]->path,
                                 fmt::format("it has the {}, but is archived", describeRank(*ranked[0], *metric))});
}

} // namespace

Result<Pick> answer(Workspace& workspace, const BestRequest& request, Task& task)
{
    std::vector<Run> runs = CAIRN_TRY(scanSome(workspace, request.path, task)).runs;
    std::vector<Error> passedOver;
    LazyCalculator calculator(workspace.fs, {.device = "cpu"}, task);
    for (;;) {
        auto best = bestAmong(rivalsIn(runs), request.metric);
        if (!best && runs.size() == 1 && runs[0].checkpoints.empty() && !runs[0].archived.empty())
            return fail(ErrorKind::NotFound, runs[0].path, "all its checkpoints are archived; recall them first");
        Pick pick = CAIRN_TRY(std::move(best));
        Run& run = *std::ranges::find_if(runs, [&](const Run& each) { return each.find(pick.path) != nullptr; });
        const auto validation = workspace.validations.recent(*run.find(pick.path), calculator, task);
        CAIRN_TRY(task.check());
        if (const auto faults = validation ? faultsOf(*validation) : std::vector<Finding>(); !faults.empty())
            passedOver.push_back({ErrorKind::Corrupt, pick.path, gravestMessage(faults)});
        // One that wins though it is known to be unusable was promoted by force.
        if (!validation || !markFaults(run, *validation)) {
            std::ranges::move(passedOver, std::back_inserter(pick.warnings));
            warnOfBetterInArchive(run, request.metric, pick);
            return pick;
        }
    }
}

Result<Ranking> answer(Workspace& workspace, const LeaderboardRequest& request, Task& task)
{
    const auto runs = CAIRN_TRY(entrantsOf(workspace, request, task));
    Rivals rivals(runs.size());
    std::ranges::transform(runs, rivals.begin(), &std::shared_ptr<const Run>::get);
    std::ranges::sort(rivals, naturalLess, [](const Run* run) { return std::string_view(run->path.native()); });
    return rankRuns(rivals, request.metric);
}

Result<Pick> answer(Workspace& workspace, const LatestRequest& request, Task& task)
{
    const Run found = CAIRN_TRY(loadRun(workspace, request.path, Depth::Newest, task)).run;
    if (!request.valid && !found.latest.empty())
        return Pick{found.latest, "newest"};
    std::vector<const Checkpoint*> candidates;
    for (const Checkpoint& checkpoint : found.checkpoints) {
        if (checkpoint.isOriginal() && checkpoint.path != found.latest)
            candidates.push_back(&checkpoint);
    }
    if (const Checkpoint* newest = found.find(found.latest))
        candidates.push_back(newest);
    LazyCalculator calculator(workspace.fs, computeOf(request), task);
    for (; !candidates.empty(); candidates.pop_back()) {
        const Validation validation = CAIRN_TRY(workspace.validations.recent(*candidates.back(), calculator, task));
        if (validation.isSound() || canBeReliedOn(*candidates.back(), validation))
            return Pick{validation.path, "newest that is sound"};
    }
    return fail(ErrorKind::NotFound, request.path, "none of its checkpoints is sound");
}

Result<Pick> answer(Workspace& workspace, const FindRequest& request, Task& task)
{
    const Run run = CAIRN_TRY(loadRun(workspace, request.path, Depth::Deep, task)).run;
    auto pick = pickAtStep(run, request.step);
    const auto archived = std::ranges::find(run.archived, request.step, &Checkpoint::step);
    if (!pick && archived != run.archived.end())
        return fail(ErrorKind::NotFound, archived->path, "it is archived at {}; recall it first", archived->archived);
    return pick;
}

} // namespace cairn
