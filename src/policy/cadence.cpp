// SPDX-License-Identifier: GPL-3.0-or-later
#include "policy/cadence.h"

#include "base/text.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

using Sequence = std::vector<const Checkpoint*>;

constexpr double slack = 1e-6; // a logged epoch is a quotient, and may lie just past its mark

/// Halves go to the even number, as in the trainers' Python.
double partsOfEpoch(double every)
{
    return std::max(std::nearbyint(1 / every), 1.0);
}

/// The shortest epoch that agrees with every checkpoint, which is exact if any was saved at the end of one.
std::optional<double> stepsPerEpoch(const Sequence& series, double epochOffset, double stepOffset)
{
    double least = 1;
    double most = HUGE_VAL;
    for (const Checkpoint* c : series) {
        if (!c->epoch || !c->step || *c->epoch + epochOffset < 1)
            continue;
        const double epochs = *c->epoch + epochOffset;
        const double steps = double(*c->step) + stepOffset;
        least = std::max(least, std::ceil(steps / epochs));
        most = epochs > 1 ? std::min(most, (steps - 1) / (epochs - 1)) : most;
    }
    return least <= most ? std::optional(least) : std::nullopt;
}

} // namespace

std::vector<std::optional<std::int64_t>> stretchesOf(const Run& run, const Sequence& series, double every)
{
    const bool fractional =
        std::ranges::any_of(series, [](const Checkpoint* c) { return !wholeNumber(c->epoch.value_or(0)); });
    const bool fromZero =
        run.epochsFromZero
        || (every < 1 && std::ranges::any_of(series, [](const Checkpoint* c) { return c->epoch == 0 && c->step > 0; }));
    const double epochOffset = fromZero && !fractional ? 1 : 0;
    const double stepOffset = run.stepsFromZero ? 1 : 0;
    const std::optional<double> length = stepsPerEpoch(series, epochOffset, stepOffset);

    std::vector<std::optional<std::int64_t>> stretches;
    for (const Checkpoint* c : series) {
        double stretch = NAN;
        if (c->epoch && (every >= 1 || fractional)) {
            stretch = std::ceil((*c->epoch + epochOffset - slack) * (every >= 1 ? 1 / every : partsOfEpoch(every)));
        } else if (c->epoch && c->step && length && run.axis == Axis::Step) {
            // Part i of d ends with step ceil(i * length / d), counted from 1.
            stretch =
                std::floor((double(*c->step) + stepOffset - 1) * std::min(partsOfEpoch(every), *length) / *length);
        }
        stretches.push_back(wholeNumber(stretch));
    }
    return stretches;
}

std::string describeCadence(double every)
{
    if (every > 1)
        return fmt::format("every {} epochs", formatNumber(every));
    return partsOfEpoch(every) == 1 ? "every epoch"
                                    : fmt::format("{} times an epoch", formatNumber(partsOfEpoch(every)));
}

} // namespace cairn
