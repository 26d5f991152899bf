// SPDX-License-Identifier: GPL-3.0-or-later
#include "actions/budget.h"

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
    Files files;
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

Result<> addSurvivors(FileSystem& fs, RunJudgement& run, std::deque<Survivor>& all)
{
    const auto qualities = qualitiesOf(run);
    std::map<std::string, std::vector<Survivor*>> bySeries;
    std::map<const Checkpoint*, Survivor*> byCheckpoint;
    for (Judgement& judgement : run.checkpoints) {
        const Checkpoint& checkpoint = *judgement.checkpoint;
        const bool isCandidate = judgement.goes && judgement.has(Why::NoRule);
        if (!checkpoint.isOriginal() || judgement.has(Why::Damaged) || (judgement.goes && !isCandidate))
            continue;
        Survivor& survivor = all.emplace_back(Survivor{&judgement});
        survivor.quality = qualities.contains(&checkpoint) ? qualities.at(&checkpoint) : 0.5;
        survivor.isCandidate = isCandidate;
        survivor.index = all.size() - 1;
        if (isCandidate) {
            survivor.files = CAIRN_TRY(filesBeneath(fs, checkpoint.roots()));
            judgement = {&checkpoint, {{Why::Budget, "the budget has room for it"}}};
        }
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
    return {};
}

void giveUp(Survivor& survivor, FreedSpace& freed)
{
    freed.add(survivor.files);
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
    Queue(std::deque<Survivor>& all, const FreedSpace& freed)
        : m_all(all)
        , m_freed(freed)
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
        const std::size_t reach = gone.judgement->checkpoint->packs.empty() ? 1 : pack::longestChain;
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
        if (const std::uint64_t gain = mayGo ? m_freed.gainFrom(survivor.files) : 0; gain > 0) {
            survivor.price = survivor.worth() / double(gain);
            m_byPrice.emplace(survivor.price, survivor.index);
        }
    }

    std::deque<Survivor>& m_all;
    const FreedSpace& m_freed;
    std::set<std::pair<double, std::size_t>> m_byPrice;
};

} // namespace

Result<> fitBudget(FileSystem& fs, std::vector<RunJudgement>& runs, std::uint64_t target, FreedSpace& freed)
{
    std::deque<Survivor> all;
    for (RunJudgement& run : runs)
        CAIRN_TRY(addSurvivors(fs, run, all));
    Queue queue(all, freed);
    while (freed.bytes() < target) {
        Survivor* cheapest = queue.cheapest();
        if (!cheapest)
            break;
        giveUp(*cheapest, freed);
        queue.repriceAround(*cheapest);
    }
    for (const Survivor& survivor : all) {
        if (survivor.isCandidate && survivor.dependents > 0)
            survivor.judgement->reasons = {{Why::Base, "the base of a checkpoint that stays"}};
        else if (survivor.isCandidate && freed.gainFrom(survivor.files) == 0)
            survivor.judgement->reasons = {{Why::Budget, "removing it would free nothing"}};
    }
    return {};
}

} // namespace cairn
