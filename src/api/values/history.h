// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/scalar.h"
#include "base/result.h"

#include <map>
#include <optional>
#include <set>
#include <vector>

namespace cairn {

struct Point {
    double step;
    double value;
};

/// In step order, with one point for each step.
using Series = std::vector<Point>;

/// What the `step` of a history counts.
enum class Axis { Step, Epoch };

using Metrics = std::map<std::string, double>;

struct History {
    Axis axis = Axis::Step;
    std::map<std::string, Series> series;
    Series epochs;               ///< the epoch at each step, where a log gives both
    std::vector<double> resumes; ///< the steps to which training went back
    std::vector<Error> problems; ///< what could not be read, or was ambiguous

    Series times; ///< the clock at each step, in seconds from any origin, where a log gives it

    std::map<std::string, std::vector<Path>> sources; ///< the files that each metric came from
    std::map<std::string, Metrics> scoresByName;      ///< from rows that name a checkpoint in place of a step
    std::set<std::string> evaluated;                  ///< the metrics that a log itself tells from those of training
    std::vector<StoredValue> parameters;              ///< the settings of the run, where a log has them
    std::optional<double> purgedFrom;                 ///< from this step on, what earlier files logged is void
    bool isRounded = false;                           ///< its values were printed for people

    bool isEmpty() const { return series.empty() && scoresByName.empty(); }
    /// Drops every point from `step` on.
    void cutAt(double step);
    /// Notes `file` as a source of every metric.
    void attributeTo(const Path& file);
    /// Takes points that are in the order of logging to step order. Of two at one step, the later stays.
    void settle();

    CAIRN_FIELDS(axis, series, epochs, resumes, problems, times, sources, scoresByName, evaluated, parameters,
                 purgedFrom, isRounded)
};

std::optional<double> valueAt(const Series& series, double step);
/// Between its points on a straight line, and beyond its ends level. `series` is not empty.
double interpolate(const Series& series, double step);
/// About `most` of its points: both ends, and of each stretch the lowest, the highest and one that is not finite.
Series thinned(const Series& series, std::size_t most);
/// The last step that a history's `epochs` places in `epoch`.
std::optional<double> stepAtEndOf(const Series& epochs, double epoch);

} // namespace cairn
