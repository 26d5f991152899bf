// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/sweep.h"

#include "base/text.h"
#include "policy/ranking.h"

#include <algorithm>
#include <deque>

namespace cairn {
namespace {

struct Entrant {
    const Run* run = nullptr;
    std::deque<const Checkpoint*> ranked; ///< never empty
};

/// Best first, with each checkpoint's copies after it, since one of them may be sound where it is not.
std::deque<const Checkpoint*> candidatesOf(const Run& run, const RankingMetric& metric)
{
    std::map<Path, Sequence> copies;
    for (const Checkpoint& copy : run.checkpoints) {
        if (!copy.source.empty() && copy.metric(metric.name))
            copies[copy.source].push_back(&copy);
    }
    std::deque<const Checkpoint*> candidates;
    for (const Checkpoint* checkpoint : rankBy(run, metric)) {
        candidates.push_back(checkpoint);
        std::ranges::copy(copies[checkpoint->path], std::back_inserter(candidates));
    }
    return candidates;
}

KeepReasons markedIn(const Run& run, const Facts& facts)
{
    KeepReasons marked;
    for (const Checkpoint& c : run.checkpoints) {
        if (c.pinned)
            marked[c.path].push_back({Why::Pinned, "pinned"});
        if (c.path == run.promoted)
            marked[c.path].push_back({Why::Best, "promoted to best"});
        if (c.kind == CheckpointKind::Export || c.kind == CheckpointKind::Kept)
            marked[c.path].push_back({Why::Copy, c.kind == CheckpointKind::Kept ? "a kept copy" : "the final model"});
        if (const Evidence* doubt = run.doubtAbout(c))
            marked[c.path].push_back({Why::Unproven, doubt->why});
        if (isUnreadable(c))
            marked[c.path].push_back({Why::Other, "it cannot be read"});
    }
    const CheckpointIndex index(run);
    for (const Link& link : facts.links.into(run)) {
        if (const Checkpoint* target = index.owner(link.target))
            marked[target->path].push_back(
                {Why::LinkTarget, relativePath(link.path, run.path).native() + " refers to it"});
    }
    protectBases(run, [&](const Checkpoint& c) { return !marked[c.path].empty(); }, marked);
    return marked;
}

} // namespace

Result<SweepCut> cutSweep(const std::vector<Run>& runs, std::size_t count, const RankingMetric& metric,
                          const Facts& facts)
{
    SweepCut cut;
    std::vector<Entrant> waiting;
    for (const Run& run : runs) {
        std::deque<const Checkpoint*> ranked = candidatesOf(run, metric);
        if (const Checkpoint* best = run.find(run.trainerBest); best && !ranked.empty() && !best->metric(metric.name))
            cut.spared.push_back({run.path,
                                  run.bytes,
                                  {{Why::Unranked, fmt::format("its best, {}, has no {} to be ranked by",
                                                               nameOf(best->path), metric.name)}}});
        else if (!ranked.empty())
            waiting.push_back({&run, std::move(ranked)});
        else if (!run.checkpoints.empty())
            cut.spared.push_back({run.path,
                                  run.bytes,
                                  {{Why::Unranked, fmt::format("it has no finite {} to be ranked by", metric.name)}}});
    }

    const auto scoreOf = [&](const Entrant& entrant) { return *entrant.ranked.front()->metric(metric.name); };
    const auto keyOf = [&](const Entrant& entrant) {
        return std::pair(metric.direction == Direction::Min ? scoreOf(entrant) : -scoreOf(entrant), entrant.run);
    };
    std::map<std::pair<double, const Run*>, Entrant> queue;
    for (const Entrant& entrant : waiting)
        queue[keyOf(entrant)] = entrant;
    std::size_t place = 0;
    double lastKept = 0;
    while (!queue.empty()) {
        Entrant next = std::move(queue.extract(queue.begin()).mapped());
        const Run& run = *next.run;
        if (place < count) {
            // A score wins a place only if its checkpoint can be used.
            const Validation validation = CAIRN_TRY(facts.validate(*next.ranked.front()));
            if (validation.verdict == Verdict::Corrupt || !validation.finiteWeights) {
                next.ranked.pop_front();
                if (next.ranked.empty())
                    cut.spared.push_back(
                        {run.path, run.bytes, {{Why::Damaged, "its scored checkpoints are all damaged"}}});
                else
                    queue[keyOf(next)] = next;
                continue;
            }
            lastKept = scoreOf(next);
        } else if (const auto reason = facts.unfinished(run)) {
            cut.spared.push_back({run.path, run.bytes, {*reason}});
        } else if (scoreOf(next) != lastKept) {
            cut.losers[&run] =
                fmt::format("its run is number {} by {} ({})", place + 1, metric.name, formatNumber(scoreOf(next)));
        }
        ++place;
    }
    return cut;
}

RunJudgement judgeLoser(const Run& run, const std::string& place, const Facts& facts)
{
    KeepReasons marked = markedIn(run, facts);
    RunJudgement result{&run};
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (const auto reason = facts.scope.against(checkpoint))
            marked[checkpoint.path].push_back(*reason);
        if (const std::vector<Reason>& reasons = marked[checkpoint.path]; !reasons.empty())
            result.checkpoints.push_back({&checkpoint, reasons, false, true});
        else
            result.checkpoints.push_back({&checkpoint, {{Why::Other, place}}, true});
    }

    return result;
}

} // namespace cairn
