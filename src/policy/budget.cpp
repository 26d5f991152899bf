// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/budget.h"

#include <algorithm>
#include <cmath>
#include <deque>

namespace cairn {
namespace {

/// An undamaged checkpoint among the survivors of its series.
struct Survivor {
    Judgement* judgement = nullptr;
    double place = 0;   ///< from 0 to 1 along the run
    double quality = 0; ///< from 0 for the worst score to 1 for the best
    Survivor* earlier = nullptr;
    Survivor* later = nullptr;

    bool isCandidate = false;

    int dependents = 0; ///< the candidates that are still there and need it as their base
    std::vector<Survivor*> bases;
    std::size_t index = 0;   ///< among all, which breaks ties
    double price = HUGE_VAL; ///< as it stands in the queue

    double worth() const { return ((later ? later->place : 1) - (earlier ? earlier->place : 0)) * (1 + quality); }
};

std::map<const Checkpoint*, double> qualitiesOf(const RunJudgement& run)
{
    const std::optional<RankingMetric> metric = run.metric ? run.metric : run.run->metric;
    std::map<const Checkpoint*, double> qualities;
    if (!metric)
        return qualities;
    for (const Checkpoint& checkpoint : run.run->checkpoints) {
        if (checkpoint.metric(metric->name)) // if it is not ranked below, it is not finite
            qualities[&checkpoint] = 0;
    }
    const std::vector<const Checkpoint*> ranked = rankBy(*run.run, *metric);
    for (std::size_t i = 0; i < ranked.size(); ++i)
        qualities[ranked[i]] = 1 - double(i) / double(ranked.size());
    return qualities;
}

/// By step if the steps are known and rise, and otherwise evenly.
void lineUp(const std::vector<Survivor*>& series)
{
    const auto stepOf = [](const Survivor* s) { return s->judgement->checkpoint->step; };
    const bool byStep =
        stepOf(series.front()) >= 0 && stepOf(series.back()) > 0 && std::ranges::is_sorted(series, {}, stepOf);
    for (std::size_t i = 0; i < series.size(); ++i) {
        series[i]->place = byStep ? double(*stepOf(series[i])) / double(*stepOf(series.back()))
                                  : double(i + 1) / double(series.size());
        series[i]->earlier = i > 0 ? series[i - 1] : nullptr;
        series[i]->later = i + 1 < series.size() ? series[i + 1] : nullptr;
    }
}

void addSurvivors(RunJudgement& run, std::deque<Survivor>& all)
{
    const auto qualities = qualitiesOf(run);
    std::map<std::string, std::vector<Survivor*>> bySeries;
    std::map<const Checkpoint*, Survivor*> byCheckpoint;
    for (Judgement& judgement : run.checkpoints) {
        const Checkpoint& checkpoint = *judgement.checkpoint;
        const bool isCandidate = isForTheBudget(judgement);
        if (!checkpoint.isOriginal() || judgement.has(Why::Damaged) || (judgement.goes && !isCandidate))
            continue;
        Survivor& survivor = all.emplace_back(Survivor{&judgement});
        survivor.quality = qualities.contains(&checkpoint) ? qualities.at(&checkpoint) : 0.5;
        survivor.isCandidate = isCandidate;
        survivor.index = all.size() - 1;
        if (isCandidate)
            judgement = {&checkpoint, {{Why::Budget, "the budget has room for it"}}};
        bySeries[checkpoint.series].push_back(&survivor);
        byCheckpoint[&checkpoint] = &survivor;
    }
    for (const auto& [name, series] : bySeries)
        lineUp(series);
    const CheckpointIndex index(*run.run);
    for (const auto& [checkpoint, survivor] : byCheckpoint) {
        for (const Path& path : checkpoint->bases) {
            if (const auto base = byCheckpoint.find(index.owner(path)); base != byCheckpoint.end()) {
                survivor->bases.push_back(base->second);
                ++base->second->dependents;
            }
        }
    }
}

void giveUp(Survivor& survivor, SpaceMeter& meter)
{
    meter.giveUp(*survivor.judgement->checkpoint);
    survivor.isCandidate = false;
    *survivor.judgement = {survivor.judgement->checkpoint, {{Why::Budget, "given up for the budget"}}, true};
    if (survivor.earlier)
        survivor.earlier->later = survivor.later;
    if (survivor.later)
        survivor.later->earlier = survivor.earlier;
    for (Survivor* base : survivor.bases)
        --base->dependents;
}

/// The candidates, cheapest first.
class Queue {
public:
    Queue(std::deque<Survivor>& all, const SpaceMeter& meter)
        : m_all(all)
        , m_meter(meter)
    {
    }

    /// Null if giving up more would free nothing.
    Survivor* cheapest()
    {
        for (std::size_t i = 0, count = m_byPrice.empty() ? m_all.size() : 0; i < count; ++i)
            reprice(m_all[i]);
        return m_byPrice.empty() ? nullptr : &m_all[m_byPrice.begin()->second];
    }

    /// Giving one up changes the worth of its neighbours, and the gain from its base and from the rest of its chain.
    void repriceAround(Survivor& gone)
    {
        reprice(gone);
        for (Survivor* base : gone.bases)
            reprice(*base);
        const std::size_t reach = m_meter.reachOf(*gone.judgement->checkpoint);
        for (Survivor* Survivor::* side : {&Survivor::earlier, &Survivor::later}) {
            Survivor* next = gone.*side;
            for (std::size_t i = 0; next && i < reach; ++i, next = next->*side)
                reprice(*next);
        }
    }

private:
    void reprice(Survivor& survivor)
    {
        m_byPrice.erase({survivor.price, survivor.index});
        const bool mayGo = survivor.isCandidate && survivor.dependents == 0;
        if (const std::uint64_t gain = mayGo ? m_meter.gainFrom(*survivor.judgement->checkpoint) : 0; gain > 0) {
            survivor.price = survivor.worth() / double(gain);
            m_byPrice.emplace(survivor.price, survivor.index);
        }
    }

    std::deque<Survivor>& m_all;
    const SpaceMeter& m_meter;
    std::set<std::pair<double, std::size_t>> m_byPrice;
};

} // namespace

bool isForTheBudget(const Judgement& judgement)
{
    return judgement.goes && judgement.has(Why::NoRule);
}

void fitBudget(std::vector<RunJudgement>& runs, std::uint64_t target, SpaceMeter& meter)
{
    std::deque<Survivor> all;
    for (RunJudgement& run : runs)
        addSurvivors(run, all);
    Queue queue(all, meter);
    while (meter.freed() < target) {
        Survivor* cheapest = queue.cheapest();
        if (!cheapest)
            break;
        giveUp(*cheapest, meter);
        queue.repriceAround(*cheapest);
    }
    for (const Survivor& survivor : all) {
        if (survivor.isCandidate && survivor.dependents > 0)
            survivor.judgement->reasons = {{Why::Base, "the base of a checkpoint that stays"}};
        else if (survivor.isCandidate && meter.gainFrom(*survivor.judgement->checkpoint) == 0)
            survivor.judgement->reasons = {{Why::Budget, "removing it would free nothing"}};
    }
}

} // namespace cairn
