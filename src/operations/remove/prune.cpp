// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"

#include "metrics/logs.h"
#include "operations/archive/archive.h"
#include "operations/planners.h"
#include "operations/remove/budgeting.h"
#include "operations/remove/disposal.h"
#include "operations/remove/watchmemory.h"
#include "operations/shrink/shrinker.h"
#include "policy/leaderboard.h"
#include "policy/peaks.h"
#include "policy/ranking.h"
#include "policy/sweep.h"

#include <algorithm>

namespace cairn {
namespace {

/// "a, b, c and 4 more"
std::string someOf(std::vector<std::string> names)
{
    constexpr std::size_t most = 3;
    const std::size_t rest = names.size() > most ? names.size() - most : 0;
    names.resize(names.size() - rest);
    return join(names, ", ") + (rest > 0 ? fmt::format(" and {} more", rest) : "");
}

class Pruner {
public:
    Pruner(const std::vector<Run>& runs, RetentionRules rules, const PlanContext& context)
        : m_runs(runs)
        , m_rules(std::move(rules))
        , m_context(context)
    {
        m_plan.permanent = m_rules.permanent;
    }

    Result<Plan> plan(const std::vector<Path>& folders)
    {
        findHolds();
        noteDoubts();
        if (m_rules.keepRuns)
            CAIRN_TRY(rankSweep(*m_rules.keepRuns));
        std::size_t passedOver = 0;
        for (const Run& run : m_runs) {
            if (m_held.contains(&run)) {
                m_judged.push_back(keepWhole(run));
                continue;
            }
            const auto metric = metricFor(run);
            if (metric)
                m_judged.push_back(CAIRN_TRY(judge(run, *metric)));
            else if (++passedOver == m_runs.size())
                return Failure(metric.error());
            else
                m_plan.skipped.push_back({run.path, run.bytes, {{Why::Other, metric.error().cause}}});
        }
        CAIRN_TRY(dispose(folders));
        return std::move(m_plan);
    }

private:
    void findHolds()
    {
        for (const Run& run : m_runs) {
            std::vector<Error> holds = m_context.holdsOn(run);
            if (m_rules.needsSuccessor) {
                auto memory = WatchMemory::read(m_context.fs, run);
                std::ranges::move(memory ? memory->holds(m_context.fs) : std::vector{memory.error()},
                                  std::back_inserter(holds));
                if (memory)
                    m_memories.emplace(&run, std::move(*memory));
            }
            if (holds.empty() || run.stateProblem)
                continue;
            m_held.insert(&run);
            const std::string why = describeHolds(run, holds);
            m_plan.note(NoticeCode::RunOnHold, fmt::format("Nothing is removed from {}. {}.", nameOf(run.path), why));
            m_plan.skipped.push_back({run.path, run.bytes, {{Why::Held, why}}});
        }
    }

    void noteScores()
    {
        constexpr std::size_t mostNotes = 5;
        std::vector<std::string> notes;
        for (const Run& run : m_runs) {
            if (m_held.contains(&run))
                continue;
            for (const Error& problem : problemsOfRecordedBests(run))
                notes.push_back(fmt::format("{}: {}.", nameOf(run.path), problem.cause));
            const auto curve = curveMetricOf(run);
            const std::string metric = m_rules.metric.name.empty() && curve ? curve->name : m_rules.metric.name;
            const std::string few = run.extremes.contains(metric) ? describeFewScores(run, metric) : "";
            if (!few.empty() && m_rules.thinsOut())
                notes.push_back(fmt::format("{}: {} by {}.", nameOf(run.path), few, metric));
        }
        if (notes.size() > mostNotes) {
            const std::size_t rest = notes.size() - mostNotes;
            notes.resize(mostNotes);
            notes.push_back(fmt::format("A scan shows {} like these.", countOf(rest, "more remark")));
        }
        for (std::string& text : notes)
            m_plan.note(NoticeCode::DoubtfulBest, std::move(text));
    }

    void noteUnprovenSeries()
    {
        std::vector<std::string> names;
        std::string why;
        for (const Run& run : m_runs) {
            for (const auto& [series, members] : seriesOf(run)) {
                const Evidence* doubt = run.doubtAbout(*members[0]);
                if (!doubt || doubt->isChosen || members.size() < 2 || members[0]->basis == Basis::Registered)
                    continue;
                names.push_back(m_runs.size() == 1 ? series : nameOf(run.path) + '/' + series);
                why = doubt->why;
            }
        }
        if (!names.empty() && m_rules.thinsOut())
            m_plan.note(NoticeCode::UnprovenSeries,
                        fmt::format("No rule removes {}: {}. If they are saves of one run, mark them so.",
                                    someOf(names),
                                    names.size() == 1 ? why : "they are not known to be states of one training"));
    }

    void noteDoubts()
    {
        noteUnprovenSeries();
        noteScores();
        std::vector<std::string> unknown;
        std::vector<std::string> guessed;
        std::string guess;
        for (const Run& run : m_runs) {
            const bool isSettled = !m_rules.metric.isEmpty() || run.metricIsChosen || !run.promoted.empty()
                                   || !run.trainerBest.empty() || !run.missingBests.empty() || m_held.contains(&run);
            if (isSettled || run.checkpoints.empty() || (!m_rules.thinsOut() && !m_rules.rolling))
                continue;
            (run.best.empty() ? unknown : guessed).push_back(nameOf(run.path));
            if (const Checkpoint* best = run.find(run.best); best && run.metric)
                guess = describeRank(*best, *run.metric);
        }
        if (!unknown.empty())
            m_plan.note(NoticeCode::DoubtfulBest,
                        someOf(unknown) + ": the best checkpoint is unknown, so none is kept for being the best.");
        if (!guessed.empty())
            m_plan.note(NoticeCode::DoubtfulBest,
                        fmt::format("{}: the trainer recorded no best, so the one with the {} is taken to be it.",
                                    someOf(guessed),
                                    guessed.size() == 1 ? guess : "best value of the likeliest metric"));
    }

    Result<> rankSweep(std::size_t count)
    {
        const RankingMetric metric = CAIRN_TRY(commonMetric(rivalsIn(m_runs), m_rules.metric));
        if (m_rules.metric.name.empty())
            m_plan.notes.insert(m_plan.notes.begin(),
                                {NoticeCode::DoubtfulBest,
                                 fmt::format("No metric was named, so the runs are ranked by their {} {}.",
                                             metric.direction == Direction::Min ? "lowest" : "highest", metric.name)});
        m_rules.metric = {metric.name, metric.direction};
        SweepCut cut = CAIRN_TRY(cutSweep(m_runs, count, metric, m_context));
        m_losers = std::move(cut.losers);
        std::erase_if(m_losers, [&](const auto& loser) { return m_held.contains(loser.first); });
        std::ranges::move(cut.spared, std::back_inserter(m_plan.skipped));
        std::vector<std::string> names;
        for (const auto& [run, place] : m_losers)
            names.push_back(nameOf(run->path));
        if (names.empty())
            return {};
        m_plan.overrides = {Why::Best, Why::Newest};
        m_plan.note(
            NoticeCode::RemovesWholeRuns,
            fmt::format("{}: the best and the newest checkpoint {} too, so training cannot resume. The logs stay.",
                        someOf(names), m_rules.shrinks ? "are shrunk" : "go"));
        if (!m_rules.confirmsRuns)
            m_plan.refusal = {
                ErrorKind::Refused,
                {},
                fmt::format("removing the checkpoints of {} needs confirmation", countOf(names.size(), "whole run"))};
        return {};
    }

    Result<std::optional<RankingMetric>> metricFor(const Run& run) const
    {
        CAIRN_TRY(requireKnownState(run));
        const bool ranks = m_rules.keepBest.value_or(0) > 0 || (!m_rules.metric.isEmpty() && m_rules.thinsOut());
        if (!ranks || run.checkpoints.empty())
            return std::nullopt;
        return CAIRN_TRY(resolveMetric(run, m_rules.metric));
    }

    Result<RunJudgement> judge(const Run& run, const std::optional<RankingMetric>& metric)
    {
        if (const auto memory = m_memories.find(&run); memory != m_memories.end()) {
            RunJudgement judged =
                CAIRN_TRY(judgeRun(run, m_rules, metric, m_context, memory->second.protections(metric)));
            if (auto memo = memory->second.after(judged))
                m_plan.memos.push_back(std::move(*memo));
            return judged;
        }
        const auto loser = m_losers.find(&run);
        if (loser == m_losers.end())
            return judgeRun(run, m_rules, metric, m_context);
        RunJudgement judged = judgeLoser(run, loser->second, m_context);
        if (const RunData data = CAIRN_TRY(m_context.load(run));
            data.logGoesWithCheckpoints && !data.history.series.empty())
            judged.savedLog = csvOf(data.history);
        judged.leftovers = CAIRN_TRY(judgeRun(run, {.leftovers = m_rules.leftovers}, {}, m_context)).leftovers;
        return judged;
    }

    /// Decides which of the checkpoints that no rule keeps are shrunk, and adds all the steps.
    Result<> dispose(const std::vector<Path>& folders)
    {
        std::optional<Shrinker> shrinker;
        if (m_rules.shrinks)
            CAIRN_TRY(shrinker.emplace(m_rules.dtype, m_context).survey(m_judged));
        if (!m_rules.archiveTo.empty())
            spareWhatCannotBeArchived(m_context.fs, m_judged, CAIRN_TRY(ArchiveLocation::parse(m_rules.archiveTo)));

        std::uint64_t unusedPacks = 0;
        if (m_rules.hasBudget()) {
            const Budget budget{.folders = folders, .runs = m_runs, .held = m_held, .rules = m_rules};
            unusedPacks = CAIRN_TRY(meetBudget(budget, m_judged, shrinker ? &*shrinker : nullptr, m_context, m_plan));
        } else if (shrinker) {
            shrinker->divertAll(m_judged);
        }
        if (!m_rules.archiveTo.empty())
            divertForArchive(m_judged);

        CAIRN_TRY(addRemovals(m_judged, m_context, m_plan));
        m_plan.freedBytes += unusedPacks;
        if (shrinker)
            CAIRN_TRY(shrinker->addSteps(m_judged, m_plan));
        if (!m_rules.archiveTo.empty())
            CAIRN_TRY(addArchiving(m_judged, CAIRN_TRY(ArchiveLocation::parse(m_rules.archiveTo)), m_context, m_plan));
        return {};
    }

    const std::vector<Run>& m_runs;
    RetentionRules m_rules;
    const PlanContext& m_context;
    Plan m_plan{Operation::Prune};
    std::map<const Run*, std::string> m_losers;
    std::set<const Run*> m_held;
    std::map<const Run*, WatchMemory> m_memories;
    std::vector<RunJudgement> m_judged;
};

} // namespace

Result<Plan> planPrune(const std::vector<Path>& folders, const std::vector<Run>& runs, const RetentionRules& rules,
                       const PlanContext& context)
{
    CAIRN_TRY(checkRules(rules));
    return Pruner(runs, rules, context).plan(folders);
}

} // namespace cairn
