// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/leaderboard.h"

#include "base/text.h"
#include "policy/ranking.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace cairn {
namespace {

struct Votes {
    int all = 0;
    int unprompted = 0; ///< of the runs as they would be had no user chosen; it breaks a tie

    auto operator<=>(const Votes&) const = default;
};

template <typename Key>
Key winnerOf(const std::map<Key, Votes>& votes)
{
    return std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second; })->first;
}

/// What a metric measures, whatever its trainer calls it: `val_loss` and `eval/loss` are one.
std::string measureOf(const std::string& metric)
{
    return (isValidationMetric(metric) ? "validation " : "") + groupMetrics({metric}, metric).at(0).name;
}

/// The commonest name of the commonest measure. Empty if no run has a metric.
std::string commonestName(const Rivals& runs)
{
    std::map<std::string, Votes> byName;
    for (const Run* run : runs) {
        if (run->metric)
            ++byName[run->metric->name].all;
        if (run->ownMetric)
            ++byName[run->ownMetric->name].unprompted;
    }
    if (byName.empty())
        return {};
    std::map<std::string, Votes> byMeasure;
    for (const auto& [name, votes] : byName) {
        Votes& total = byMeasure[measureOf(name)];
        total.all += votes.all;
        total.unprompted += votes.unprompted;
    }
    const std::string measure = winnerOf(byMeasure);
    std::erase_if(byName, [&](const auto& entry) { return measureOf(entry.first) != measure; });
    return winnerOf(byName);
}

/// The common metric under the name that the run has for it.
RankingMetric asKnownTo(const Run& run, const RankingMetric& common)
{
    for (const auto* own : {&run.metric, &run.ownMetric}) {
        const bool isAlike = *own && ((*own)->name == common.name || measureOf((*own)->name) == measureOf(common.name));
        if (isAlike)
            return {(*own)->name, common.direction};
    }
    return common;
}

Standing standingOf(const Run& run, const std::optional<RankingMetric>& metric, const Path& best)
{
    Standing standing{.run = run.path, .metric = metric, .best = best};
    const Checkpoint* checkpoint = run.find(best);
    if (!checkpoint)
        return standing;
    standing.step = checkpoint->step;
    standing.isPromoted = best == run.promoted || (!run.promoted.empty() && checkpoint->source == run.promoted);
    if (const auto score = metric ? checkpoint->metric(metric->name) : std::nullopt; std::isfinite(score.value_or(NAN)))
        standing.score = score;
    return standing;
}

Standing standingBy(const Run& run, const RankingMetric& metric)
{
    return standingOf(run, metric, bestOfRun(run, {metric.name, metric.direction}).value_or(Pick()).path);
}

Ranking rankAlone(const Run& run, const MetricChoice& choice)
{
    const Pick best = bestOfRun(run, choice).value_or(Pick());
    const auto metric = resolveMetric(run, choice);
    return {.standings = {standingOf(run, metric ? *metric : run.metric, best.path)},
            .rivals = best.path.empty() ? 0U : 1U,
            .why = best.why};
}

/// The lower, the better.
double signedScoreOf(const Standing& standing)
{
    const bool isMax = standing.metric && standing.metric->direction == Direction::Max;
    return standing.score.value_or(0) * (isMax ? -1 : 1);
}

/// Those with no score come last.
void sortByMetric(std::vector<Standing>& standings)
{
    std::ranges::stable_sort(standings, {}, [](const Standing& standing) {
        const RankingMetric metric = standing.metric.value_or(RankingMetric());
        return std::tuple(!standing.score, metric.name, metric.direction, signedScoreOf(standing));
    });
}

/// `rivals` all have a score, and are best first.
std::string describeWin(const std::vector<Standing>& rivals)
{
    const Standing& winner = rivals[0];
    const std::string rank = describeRank(winner.score.value_or(NAN), winner.metric.value_or(RankingMetric()));
    const std::string runs = countOf(rivals.size(), "run");
    if (winner.isPromoted)
        return fmt::format("promoted by hand, with the {} among the bests of {}", rank, runs);
    if (std::ranges::any_of(rivals, &Standing::isPromoted))
        return fmt::format("{} among {}, with each promotion standing for its run", rank, runs);
    return fmt::format("{} among {}", rank, runs);
}

} // namespace

Rivals rivalsIn(const std::vector<Run>& runs)
{
    Rivals rivals(runs.size());
    std::ranges::transform(runs, rivals.begin(), [](const Run& run) { return &run; });
    return rivals;
}

Result<RankingMetric> commonMetric(const Rivals& runs, const MetricChoice& choice)
{
    const MetricChoice common{choice.name.empty() ? commonestName(runs) : choice.name, choice.direction};
    std::map<Direction, Votes> votes;
    Error lastError{ErrorKind::NotFound, {}, "there are no runs to rank"};
    for (const Run* run : runs) {
        const auto metric = resolveMetric(*run, common);
        if (metric) {
            ++votes[metric->direction].all;
            votes[metric->direction].unprompted += run->metricIsChosen ? 0 : 1;
        } else if (lastError.kind != ErrorKind::Usage) { // which says what the user can do
            lastError = metric.error();
        }
    }
    if (votes.empty())
        return Failure(lastError);
    return RankingMetric{common.name, winnerOf(votes)};
}

Ranking rankRuns(const Rivals& runs, const MetricChoice& choice)
{
    if (runs.size() == 1)
        return rankAlone(*runs[0], choice);

    const Result<RankingMetric> common = commonMetric(runs, choice);
    Ranking ranking;
    std::vector<Standing> others;
    for (const Run* run : runs) {
        Standing standing;
        if (common)
            standing = standingBy(*run, choice.name.empty() ? asKnownTo(*run, *common) : *common);
        if (standing.score)
            ranking.standings.push_back(std::move(standing));
        else
            others.push_back(run->metric ? standingBy(*run, *run->metric) : Standing{run->path});
    }
    std::ranges::stable_sort(ranking.standings, {}, signedScoreOf);
    sortByMetric(others);
    ranking.rivals = ranking.standings.size();
    if (ranking.rivals > 0)
        ranking.why = describeWin(ranking.standings);
    std::ranges::move(others, std::back_inserter(ranking.standings));
    return ranking;
}

Result<Pick> bestAmong(const Rivals& runs, const MetricChoice& choice)
{
    if (runs.size() == 1) {
        Pick best = CAIRN_TRY(bestOfRun(*runs[0], choice));
        best.warnings = problemsOfRecordedBests(*runs[0]);
        if (!best.path.empty())
            return best;
        const std::string records = best.warnings.empty() ? "it has no record of a best checkpoint"
                                                          : best.warnings[0].cause + "; it has no other record";
        return fail(ErrorKind::NotFound, runs[0]->path, "{}, and no finite metric to find one by", records);
    }
    const RankingMetric metric = CAIRN_TRY(commonMetric(runs, choice));
    const Ranking ranking = rankRuns(runs, choice);
    if (ranking.rivals == 0)
        return fail(ErrorKind::NotFound, {}, "no checkpoint has a finite value of {}", metric.name);
    return Pick{ranking.standings[0].best, ranking.why};
}

Run essentialsOf(const Run& run)
{
    Run kept{.path = run.path,
             .metric = run.metric,
             .ownMetric = run.ownMetric,
             .metricIsChosen = run.metricIsChosen,
             .directions = run.directions,
             .promoted = run.promoted,
             .trainerBest = run.trainerBest,
             .missingBests = run.missingBests};
    kept.checkpoints.reserve(run.checkpoints.size());
    for (const Checkpoint& c : run.checkpoints)
        kept.checkpoints.push_back({.path = c.path,
                                    .kind = c.kind,
                                    .step = c.step,
                                    .metrics = c.metrics,
                                    .findings = c.findings,
                                    .source = c.source});
    return kept;
}

std::vector<Finding> faultsOf(const Validation& validation)
{
    if (validation.verdict == Verdict::Corrupt)
        return validation.findings;
    const auto nonFinite = std::ranges::find(validation.findings, FindingCode::NonFinite, &Finding::code);
    if (validation.finiteWeights || nonFinite == validation.findings.end())
        return {};
    return {{Verdict::Warning, FindingCode::NanWeights, nonFinite->message}};
}

} // namespace cairn
