// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/timeline.h"

#include "base/text.h"
#include "catalog/inference/names.h"
#include "catalog/scan/experiments.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

struct Range {
    double first = HUGE_VAL;
    double last = -HUGE_VAL;

    void include(double value)
    {
        first = std::min(first, value);
        last = std::max(last, value);
    }
};

Range stepsOf(const History& history)
{
    Range range;
    for (const auto& [name, series] : history.series) {
        range.include(series.front().step);
        range.include(series.back().step);
    }
    return range;
}

Range loggedEpochs(const History& history)
{
    Range range;
    for (const Point point : history.epochs)
        range.include(point.value);
    if (history.axis == Axis::Epoch)
        range = stepsOf(history);
    return {std::ceil(range.first), range.last};
}

bool countsOneByOne(const Series& series)
{
    return series.size() > 1 && series.front().step <= 1
           && series.back().step - series.front().step == double(series.size() - 1);
}

/// Some loggers have only a "step", and some savers, which scripts then give the epoch.
void readStepsAsEpochs(RunData& data)
{
    History& history = data.history;
    Range epochs;
    Range steps;
    bool allHaveEpochs = true;
    for (const Checkpoint& save : data.run.checkpoints) {
        if (!save.isOriginal())
            continue;
        allHaveEpochs = allHaveEpochs && save.epoch;
        if (save.epoch)
            epochs.include(*save.epoch);
        if (save.step)
            steps.include(double(*save.step));
    }
    if (history.series.empty() || !history.epochs.empty())
        return;
    const double last = stepsOf(history).last;
    const bool hasSteps = std::isfinite(steps.last);
    if (history.axis == Axis::Epoch) {
        const bool areEpochs =
            hasSteps && !std::isfinite(epochs.last) && steps.last <= last + 1 && 2 * steps.last >= last;
        for (Checkpoint& checkpoint : data.run.checkpoints)
            checkpoint.epoch =
                areEpochs && !checkpoint.epoch ? std::optional<double>(checkpoint.step) : checkpoint.epoch;
        return;
    }
    const auto isByEpoch = [&](const auto& named) {
        return countsOneByOne(named.second) && named.second.back().step >= last - 1;
    };
    const bool reachesTheSaves = allHaveEpochs && std::isfinite(epochs.last) && epochs.last <= last + 1;
    // A loss for each iteration counts one by one too, but goes far beyond the epochs.
    const auto isOfValidation = [&](const auto& named) { return isValidationMetric(named.first) && isByEpoch(named); };
    const bool fitsEpochs = last <= epochs.last + 1 ? std::ranges::any_of(history.series, isByEpoch)
                                                    : std::ranges::any_of(history.series, isOfValidation);
    if (reachesTheSaves && fitsEpochs && (!hasSteps || steps.last > last + 1))
        history.axis = Axis::Epoch;
}

/// TensorFlow numbers its saves from 1, unless the script gives the step.
void placeNumberedBundles(RunData& data)
{
    std::vector<Checkpoint*> saves;
    for (Checkpoint& checkpoint : data.run.checkpoints) {
        if (checkpoint.isOriginal() && checkpoint.counter.value_or(0) > 0 && checkpoint.path.extension() == ".index")
            saves.push_back(&checkpoint);
    }
    std::ranges::sort(saves, {}, &Checkpoint::counter);
    const auto areNeighbours = [](const Checkpoint* one, const Checkpoint* next) {
        return *next->counter == *one->counter + 1;
    };
    if (data.history.axis != Axis::Step || std::ranges::adjacent_find(saves, areNeighbours) == saves.end())
        return;
    const std::int64_t count = *saves.back()->counter;
    if (stepsOf(data.history).last < 2 * double(count) || loggedEpochs(data.history).last >= double(count - 1))
        return;
    const auto atEachSave =
        std::ranges::find_if(data.history.series, [&](const auto& named) { return std::ssize(named.second) == count; });
    for (Checkpoint* save : saves) {
        save->counterIsIndex = true;
        if (atEachSave != data.history.series.end())
            save->step = wholeNumber(atEachSave->second[std::size_t(*save->counter - 1)].step);
    }
}

/// Reads the number in `model_7` as an epoch if the history counts epochs, or if it is too small to be a step.
void interpretCounters(RunData& data)
{
    Range counters;
    Range stored;
    for (const Checkpoint& checkpoint : data.run.checkpoints) {
        if (checkpoint.counter)
            counters.include(double(*checkpoint.counter));
        if (checkpoint.counter && checkpoint.step)
            stored.include(double(*checkpoint.step));
    }
    // Some trainers store their epoch, or a constant, as `iteration`. The log then shows that the names are right.
    const double lastStep = stepsOf(data.history).last;
    const bool storedIsNoStep = data.history.axis == Axis::Step && stored.last + 1 < counters.last
                                && std::abs(lastStep - counters.last) < std::abs(lastStep - stored.last);
    const double lastEpoch = loggedEpochs(data.history).last;
    const bool areEpochs =
        counters.last <= lastEpoch + 1 && (data.history.axis == Axis::Epoch || lastStep > 2 * (lastEpoch + 1));
    for (Checkpoint& checkpoint : data.run.checkpoints) {
        if (!checkpoint.counter || checkpoint.counterIsIndex || *checkpoint.counter >= smallestDate)
            continue;
        if (areEpochs && (!checkpoint.epoch || data.history.axis == Axis::Epoch))
            checkpoint.epoch = double(*checkpoint.counter);
        else if (!areEpochs && (!checkpoint.step || storedIsNoStep))
            checkpoint.step = checkpoint.counter;
    }
}

/// What to add to a checkpoint's epoch to get the log's, where one counts from 0 and the other from 1.
double epochShift(const RunData& data)
{
    if (data.epochShift)
        return *data.epochShift;
    // A value that a checkpoint stores and the log repeats settles it.
    const History& history = data.history;
    const auto repeats = [&](std::optional<double> logged, double stored) {
        constexpr double printedPrecision = 1e-4;
        return logged
               && std::abs(*logged - stored)
                      <= (history.isRounded ? printedPrecision * std::min(std::abs(stored), 1.0) : 0);
    };
    for (const double shift : {0, 1, -1}) {
        for (const Checkpoint& checkpoint : data.run.checkpoints) {
            for (const auto& [name, value] : checkpoint.metrics) {
                const auto series = history.series.find(name);
                if (history.axis == Axis::Epoch && checkpoint.epoch && series != history.series.end()
                    && repeats(valueAt(series->second, *checkpoint.epoch + shift), value)
                    && !hasWord(name, {"acc", "accuracy"}))
                    return shift;
            }
        }
    }
    Range saved;
    for (const Checkpoint& checkpoint : data.run.checkpoints) {
        if (checkpoint.epoch && checkpoint.isOriginal())
            saved.include(*checkpoint.epoch);
    }
    const Range logged = loggedEpochs(data.history);
    if (const auto first = data.firstEpochOfNames; first && saved.first >= double(*first)) {
        const bool showsItsStart = logged.first == 0 || logged.first == 1;
        return (showsItsStart ? logged.first : double(data.firstEpochOfLog)) - double(*first);
    }
    if (saved.first == 0 && logged.first == 1 && saved.last < logged.last)
        return 1;
    return logged.first == 0 && saved.first > 0 && saved.last == logged.last + 1 ? -1 : 0;
}

void place(Checkpoint& checkpoint, const History& history, double shift)
{
    if (history.axis == Axis::Epoch && checkpoint.epoch) {
        checkpoint.step = wholeNumber(*checkpoint.epoch + shift);
    } else if (history.axis == Axis::Epoch) {
        return; // its step is not on this axis, so no metric can be matched to it
    } else if (!checkpoint.step && checkpoint.epoch) {
        checkpoint.step = wholeNumber(stepAtEndOf(history.epochs, *checkpoint.epoch + shift).value_or(0.5));
    } else if (checkpoint.step && !checkpoint.epoch) {
        checkpoint.epoch = valueAt(history.epochs, double(*checkpoint.step));
    }
    if (!checkpoint.step || checkpoint.superseded || checkpoint.hasOwnScores || checkpoint.basis == Basis::Data)
        return;

    // A log that counts from 0 has the metrics of the save after step 30 at 29. Anything older is of other weights.
    auto step = double(*checkpoint.step);
    if (checkpoint.epoch && valueAt(history.epochs, step - 1) == checkpoint.epoch
        && valueAt(history.epochs, step) != checkpoint.epoch)
        --step; // its own step is logged under the next epoch
    for (const auto& [name, series] : history.series) {
        auto value = valueAt(series, step);
        if (!value && history.axis == Axis::Step && !valueAt(series, step - 2))
            value = valueAt(series, step - 1);
        if (value && !(history.isRounded && checkpoint.metrics.contains(name)))
            checkpoint.metrics[name] = *value;
    }
}

/// With no log, epochs are the axis if only they are known.
void chooseAxis(RunData& data)
{
    const auto allHave = [&](auto field) {
        return std::ranges::all_of(data.run.checkpoints, [&](const Checkpoint& c) {
            return c.metrics.empty() || !c.isOriginal() || c.*field;
        });
    };
    const bool byEpoch = !allHave(&Checkpoint::step) && allHave(&Checkpoint::epoch);
    data.history.axis = byEpoch ? Axis::Epoch : Axis::Step;
    for (Checkpoint& checkpoint : data.run.checkpoints) {
        if (byEpoch)
            checkpoint.step = wholeNumber(checkpoint.epoch.value_or(0.5));
    }
}

/// Metrics that no log has get a series from the checkpoints themselves.
void addOwnMetrics(RunData& data)
{
    History own;
    for (const Checkpoint& checkpoint : data.run.checkpoints) {
        if (!checkpoint.step || checkpoint.superseded || !checkpoint.source.empty())
            continue;
        for (const auto& [name, value] : checkpoint.metrics)
            own.series[name].push_back({double(*checkpoint.step), value});
    }
    own.settle();
    data.history.series.merge(own.series);
}

} // namespace

void placeCountedSaves(RunData& data)
{
    const auto isCounted = [](const Checkpoint& c) {
        return c.counterIsIndex && !c.step && c.counter.value_or(smallestDate) < smallestDate;
    };
    std::int64_t count = 0;
    for (const Checkpoint& checkpoint : data.run.checkpoints)
        count = isCounted(checkpoint) ? std::max(count, *checkpoint.counter + 1) : count;
    const auto evaluations = std::ranges::find_if(data.history.series, [&](const auto& named) {
        return isValidationMetric(named.first) && std::ssize(named.second) == count;
    });
    for (Checkpoint& checkpoint : data.run.checkpoints) {
        if (isCounted(checkpoint) && data.history.axis == Axis::Epoch)
            checkpoint.counterIsIndex = false;
        else if (isCounted(checkpoint) && evaluations != data.history.series.end())
            checkpoint.step = wholeNumber(evaluations->second[std::size_t(*checkpoint.counter)].step);
    }
}

void placeOnTimeline(RunData& data)
{
    placeNumberedBundles(data);
    readStepsAsEpochs(data);
    interpretCounters(data);
    data.hasLog = !data.history.series.empty();
    if (!data.hasLog) {
        data.logGoesWithCheckpoints = true;
        chooseAxis(data);
    } else {
        const double shift = epochShift(data);
        for (Checkpoint& checkpoint : data.run.checkpoints)
            place(checkpoint, data.history, shift);
    }
    addOwnMetrics(data);
    giveSeriesTheirOwnScores(data.run);
    data.run.axis = data.history.axis;

    for (Checkpoint& copy : data.run.checkpoints) {
        if (const Checkpoint* source = copy.source.empty() ? nullptr : data.run.find(copy.source)) {
            copy.step = source->step;
            copy.epoch = source->epoch;
            copy.counter = source->counter;
            copy.metrics = source->metrics;
        }
    }
}

} // namespace cairn
