// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/chartboard.h"
#include "app/models/plot.h"

namespace cairn::app {

using Histories = std::map<Path, std::shared_ptr<const RunData>>;

struct ChartOptions {
    XAxis axis = XAxis::Step;
    double smoothing = 0;
    bool logarithmic = false;
    bool clipsOutliers = true;
    std::optional<Span> zoom; ///< along x
};

/// One tag of one subject.
struct ChartLine {
    std::size_t subject = 0;
    std::size_t tag = 0;
    Trace values; ///< for a group, the mean
    std::optional<Trace> smooth;
    Series lowest; ///< of a group, at the same steps as its mean
    Series highest;
};

/// The numbers of one chart. Time is in minutes.
struct Chart {
    std::vector<ChartLine> lines;
    Span x{0, 1};
    Span y{0, 1};
    bool logarithmic = false;
};

Chart makeChart(const ChartTags& tags, const ChartBoard& board, const Histories& histories,
                const ChartOptions& options);

/// About `count` round numbers within the span.
std::vector<double> ticksIn(Span span, int count, bool logarithmic);
/// "1.5k", "2M", "1e-05"
QString tickLabel(double value);

} // namespace cairn::app
