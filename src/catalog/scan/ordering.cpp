// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/ordering.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

using Members = std::vector<const Checkpoint*>;

bool stepsRestart(const Members& saves)
{
    std::vector<std::pair<double, std::int64_t>> places;
    for (const Checkpoint* save : saves) {
        if (save->epoch && save->step)
            places.emplace_back(*save->epoch, *save->step);
    }
    std::ranges::sort(places);
    return !std::ranges::is_sorted(places, {}, &std::pair<double, std::int64_t>::second);
}

using Measure = std::optional<double> (*)(const Checkpoint&);

/// The first measure that all the saves have: a damaged file may know its epoch but not its step.
Measure measureOf(const Members& saves)
{
    std::vector<Measure> measures;
    // Where saves are counted, epochs may begin again. Elsewhere it is the steps that may, with each epoch.
    const bool areCounted = std::ranges::any_of(saves, &Checkpoint::counterIsIndex);
    if (areCounted || !stepsRestart(saves))
        measures.push_back([](const Checkpoint& c) { return std::optional<double>(c.step); });
    if (!areCounted)
        measures.push_back([](const Checkpoint& c) { return c.epoch; });
    measures.push_back([](const Checkpoint& c) { return std::optional<double>(c.counter); });
    measures.push_back([](const Checkpoint& c) { return std::optional(double(c.modified)); });
    return *std::ranges::find_if(measures, [&](Measure candidate) {
        return std::ranges::all_of(saves, [&](const Checkpoint* save) { return candidate(*save).has_value(); });
    });
}

Measure measureOf(const Run& run)
{
    Members saves;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.isOriginal())
            saves.push_back(&checkpoint);
    }
    return measureOf(saves);
}

/// Among equals "-v1" is the later, so a longer name follows the one that it extends.
auto placeBy(Measure measure)
{
    return [measure](const Checkpoint& c) {
        return std::tuple(measure(c).value_or(HUGE_VAL), c.kind, c.epoch, c.step, c.counter, c.modified,
                          c.path.native().size());
    };
}

/// Series that count in different units share only their times, which a copy may have changed.
void orderEachSeries(Run& run, Measure common)
{
    std::map<std::string, std::vector<std::size_t>> places;
    for (std::size_t i = 0; i < run.checkpoints.size(); ++i) {
        if (run.checkpoints[i].isOriginal())
            places[run.checkpoints[i].series].push_back(i);
    }
    for (const auto& [series, indexes] : places) {
        Members saves;
        for (const std::size_t i : indexes)
            saves.push_back(&run.checkpoints[i]);
        const Measure own = measureOf(saves);
        if (own == common)
            continue;
        std::vector<Checkpoint> ordered;
        for (const std::size_t i : indexes)
            ordered.push_back(std::move(run.checkpoints[i]));
        std::ranges::stable_sort(ordered, {}, placeBy(own));
        for (std::size_t i = 0; i < indexes.size(); ++i)
            run.checkpoints[indexes[i]] = std::move(ordered[i]);
    }
}

/// Of the ordered saves that share the last place, that of the main series: not an average, or a side model.
const Checkpoint* lastSaveOf(const Run& run, Measure measure)
{
    std::map<std::string_view, int> sizes;
    for (const Checkpoint& checkpoint : run.checkpoints)
        ++sizes[checkpoint.series];
    const auto standing = [&](const Checkpoint& c) {
        return std::tuple(c.basis != Basis::Data, measure(c), sizes[c.series]);
    };
    const Checkpoint* last = nullptr;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.isOriginal() && (!last || standing(checkpoint) >= standing(*last)))
            last = &checkpoint;
    }
    return last;
}

} // namespace

const Checkpoint* lastSaveOf(const Run& run)
{
    return lastSaveOf(run, measureOf(run));
}

void orderCheckpoints(Run& run)
{
    const Measure measure = measureOf(run);
    if (!std::ranges::is_sorted(run.checkpoints, {}, placeBy(measure))) // they mostly are, and are slow to move
        std::ranges::stable_sort(run.checkpoints, {}, placeBy(measure));
    orderEachSeries(run, measure);

    const Checkpoint* latest = lastSaveOf(run, measure);
    for (const Checkpoint& copy : run.checkpoints) {
        if (copy.kind != CheckpointKind::LastCopy || !copy.source.empty())
            continue;
        if (!latest
            || (measure(copy) ? measure(copy) > measure(*latest)
                              : copy.modified > latest->modified + 2 * nanosPerSecond))
            latest = &copy;
    }
    if (!run.checkpoints.empty() && run.latest.empty())
        run.latest = (latest ? *latest : run.checkpoints.back()).path;
}

} // namespace cairn
