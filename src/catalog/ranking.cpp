// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/ranking.h"

#include "base/text.h"

#include <algorithm>
#include <cmath>

namespace cairn {

Result<RankingMetric> resolveMetric(const Run& run, const MetricChoice& choice)
{
    const std::vector<std::string> names = run.metricNames();
    const std::string known = names.empty() ? "they have no metrics" : "they have " + join(names, ", ");
    if (choice.name.empty() && !run.metric)
        return fail(ErrorKind::Refused, run.path, "it is not clear what to rank its checkpoints by; {}", known);
    const std::string name = choice.name.empty() ? run.metric->name : choice.name;
    if (std::ranges::count(names, name) == 0)
        return fail(ErrorKind::Refused, run.path, "none of its checkpoints has the metric '{}'; {}", name, known);
    if (choice.direction)
        return RankingMetric{name, *choice.direction};
    if (run.metric && run.metric->name == name)
        return *run.metric;
    if (const auto direction = guessDirection(name))
        return RankingMetric{name, *direction};
    return fail(ErrorKind::Usage, run.path,
                "it is not clear whether '{}' should be low or high; give the mode, min or max", name);
}

std::vector<const Checkpoint*> rankBy(const Run& run, const RankingMetric& metric)
{
    std::vector<const Checkpoint*> ranked;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.source.empty() && std::isfinite(checkpoint.metric(metric.name).value_or(NAN)))
            ranked.push_back(&checkpoint);
    }
    std::ranges::stable_sort(ranked, [&](const Checkpoint* a, const Checkpoint* b) {
        return isBetter(*a->metric(metric.name), *b->metric(metric.name), metric.direction);
    });
    return ranked;
}

std::string describeRank(const Checkpoint& checkpoint, const RankingMetric& metric)
{
    return fmt::format("{} {} ({})", metric.direction == Direction::Min ? "lowest" : "highest", metric.name,
                       formatNumber(checkpoint.metric(metric.name).value_or(NAN)));
}

Result<> chooseBest(Run& run, const MetricChoice& choice)
{
    const std::optional metric = choice.isEmpty() ? run.metric : CAIRN_TRY(resolveMetric(run, choice));
    run.best.clear();
    run.whyBest.clear();
    if (!run.promoted.empty()) {
        run.best = run.promoted;
        run.whyBest = "promoted by hand";
    } else if (choice.isEmpty() && !run.metricIsChosen && !run.trainerBest.empty()) {
        run.best = run.trainerBest;
        run.whyBest = "recorded by the trainer";
    } else if (metric) {
        std::vector<const Checkpoint*> ranked = rankBy(run, *metric);
        std::erase_if(ranked, [](const Checkpoint* c) { return verdictOf(c->findings) == Verdict::Corrupt; });
        if (!ranked.empty()) {
            run.best = ranked[0]->path;
            run.whyBest = describeRank(*ranked[0], *metric);
        }
    }
    return {};
}

Result<Pick> pickAtStep(const Run& run, std::int64_t step)
{
    const Checkpoint* found = nullptr;
    std::vector<std::string> nearest(2);
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.step == step && (!found || checkpoint.isOriginal()))
            found = &checkpoint;
        else if (checkpoint.step && (*checkpoint.step < step || nearest[1].empty()))
            nearest[*checkpoint.step < step ? 0 : 1] = std::to_string(*checkpoint.step);
    }
    if (found)
        return Pick{found->path, fmt::format("saved at step {}", step)};
    std::erase(nearest, "");
    return fail(ErrorKind::NotFound, run.path, "it has no checkpoint at step {}{}{}", step,
                nearest.empty() ? "" : "; nearest: ", join(nearest, " and "));
}

std::string commonestMetric(const std::vector<Run>& runs)
{
    std::map<std::string, int> votes{{"", 0}};
    for (const Run& run : runs)
        votes[run.metric ? run.metric->name : ""] += run.metric ? 1 : 0;
    return std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; })->first;
}

Result<Pick> bestAmong(std::vector<Run> runs, MetricChoice choice)
{
    if (runs.size() == 1) {
        Run& run = runs[0];
        CAIRN_TRY(chooseBest(run, choice));
        if (run.best.empty())
            return fail(ErrorKind::NotFound, run.path,
                        "it has no record of a best checkpoint, and no finite metric to find one by");
        return Pick{run.best, run.whyBest};
    }
    if (choice.name.empty())
        choice.name = commonestMetric(runs);
    std::optional<RankingMetric> metric;
    const Checkpoint* winner = nullptr;
    Error lastError{ErrorKind::NotFound, {}, "no checkpoint has a finite value of " + choice.name};
    for (Run& run : runs) {
        const auto own = resolveMetric(run, choice);
        if (!own) {
            lastError = own.error();
            continue;
        }
        metric = metric.value_or(*own);
        CAIRN_TRY(chooseBest(run, {metric->name, metric->direction}));
        const Checkpoint* best = run.find(run.best);
        const auto valueOf = [&](const Checkpoint* c) { return c ? c->metric(metric->name).value_or(NAN) : NAN; };
        if (isBetter(valueOf(best), valueOf(winner), metric->direction))
            winner = best;
    }
    if (!winner)
        return Failure(lastError);
    return Pick{winner->path, fmt::format("{} among {} runs", describeRank(*winner, *metric), runs.size())};
}

} // namespace cairn
