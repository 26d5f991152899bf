// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/ranking.h"

#include "base/text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

/// The checkpoint if it can be used, or else a copy of it that can.
const Checkpoint* usableForm(const Run& run, const Checkpoint* checkpoint)
{
    if (!checkpoint || !checkpoint->isUnusable())
        return checkpoint;
    const auto copy = std::ranges::find_if(
        run.checkpoints, [&](const Checkpoint& c) { return c.source == checkpoint->path && !c.isUnusable(); });
    return copy == run.checkpoints.end() ? nullptr : &*copy;
}

std::string faultOf(const Checkpoint& checkpoint)
{
    return verdictOf(checkpoint.findings) == Verdict::Corrupt ? "is damaged" : "has weights that are not finite";
}

} // namespace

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
    if (const auto recorded = run.directions.find(name); recorded != run.directions.end())
        return RankingMetric{name, recorded->second};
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

std::string describeRank(double score, const RankingMetric& metric)
{
    return fmt::format("{} {} ({})", metric.direction == Direction::Min ? "lowest" : "highest", metric.name,
                       formatNumber(score));
}

std::string describeRank(const Checkpoint& checkpoint, const RankingMetric& metric)
{
    return describeRank(checkpoint.metric(metric.name).value_or(NAN), metric);
}

Result<Pick> bestOfRun(const Run& run, const MetricChoice& choice)
{
    const std::optional metric = choice.isEmpty() ? run.metric : CAIRN_TRY(resolveMetric(run, choice));

    std::string passedOver;
    if (const Checkpoint* promoted = run.find(run.promoted)) {
        // Weights that are not finite can be promoted only by force, which stands.
        const bool isDamaged = verdictOf(promoted->findings) == Verdict::Corrupt;
        if (const Checkpoint* best = isDamaged ? usableForm(run, promoted) : promoted)
            return Pick{best->path, "promoted by hand"};
        passedOver = fmt::format("; the promoted {} is damaged", nameOf(run.promoted));
    }
    if (const bool trainerDecides = choice.isEmpty() && !run.metricIsChosen; trainerDecides) {
        const Checkpoint* recorded = run.find(run.trainerBest);
        if (const Checkpoint* best = usableForm(run, recorded))
            return Pick{best->path, "recorded by the trainer" + passedOver};
        if (recorded)
            passedOver += fmt::format("; the trainer's best, {}, {}", nameOf(recorded->path), faultOf(*recorded));
        else if (!run.missingBests.empty())
            passedOver += fmt::format("; the trainer's best, {}, is gone", run.missingBests[0]);
    }
    for (const Checkpoint* ranked : metric ? rankBy(run, *metric) : std::vector<const Checkpoint*>()) {
        if (const Checkpoint* best = usableForm(run, ranked)) {
            const std::string few = describeFewScores(run, metric->name);
            return Pick{best->path, describeRank(*ranked, *metric) + passedOver + (few.empty() ? "" : "; " + few)};
        }
        if (passedOver.empty())
            passedOver = fmt::format(" after {}, which {}", nameOf(ranked->path), faultOf(*ranked));
    }
    return Pick();
}

Result<> chooseBest(Run& run)
{
    Pick best = CAIRN_TRY(bestOfRun(run, {}));
    run.best = std::move(best.path);
    run.whyBest = std::move(best.why);
    return {};
}

std::vector<Error> problemsOfRecordedBests(const Run& run)
{
    std::vector<Error> problems;
    problems.reserve(run.missingBests.size());
    for (const std::string& name : run.missingBests)
        problems.push_back({ErrorKind::NotFound, run.path, fmt::format("the trainer's best, {}, is gone", name)});
    std::set<Path> recorded{run.trainerBest};
    for (const RecordedBest& other : run.otherBests)
        recorded.insert(other.path);
    for (const Path& path : recorded) {
        if (const Checkpoint* best = run.find(path); best && best->isUnusable())
            problems.push_back({ErrorKind::Corrupt, run.path,
                                fmt::format("the trainer's best, {}, {}", nameOf(path), faultOf(*best))});
    }
    return problems;
}

std::string describeFewScores(const Run& run, const std::string& metric)
{
    constexpr std::size_t fewestWorthARemark = 3;
    std::size_t saves = 0;
    std::size_t scored = 0;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        saves += checkpoint.isOriginal() ? 1 : 0;
        scored += checkpoint.isOriginal() && checkpoint.metrics.contains(metric) ? 1 : 0;
    }
    if (saves < fewestWorthARemark || 2 * scored > saves)
        return {};
    if (scored == 0)
        return fmt::format("none of {} saves has a score", saves);
    return fmt::format("only {} of {} saves {} a score", scored, saves, scored == 1 ? "has" : "have");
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

} // namespace cairn
