// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "app/models/trace.h"

#include <QString>

namespace cairn::app {

enum class XAxis { Step, Epoch, Time };

struct PlotOptions {
    std::vector<std::string> groups; ///< the names of the metric groups to stack; those that the run lacks are left out
    XAxis axis = XAxis::Step;
    double smoothing = 0;          ///< from 0 to 1
    bool showsTraining = true;     ///< beside a validation curve
    std::size_t defaultPanels = 2; ///< if none of `groups` is there
};

struct PlottedRun {
    std::shared_ptr<const RunData> data;
    std::size_t color = 0;
    QString name;
};

/// All that is drawn of some runs, ready for any zoom. It is made on a worker.
struct Plot {
    struct Curve {
        QString label;
        std::size_t color = 0;
        bool isSecondary = false; ///< a training curve beside a validation curve
        bool isCurrent = false;   ///< of the run that the markers belong to
        Trace raw;
        std::optional<Trace> smooth;
        QString source; ///< the file that it came from
        Path run;
        std::string metric;
    };
    struct Panel {
        std::string group;
        std::vector<Curve> curves; ///< markers sit on the first
    };

    Path run;
    bool isRead = true; ///< if not, the run may have curves that are still to come
    XAxis axis = XAxis::Step;
    QString axisTitle;
    Span whole{0, 1};
    std::vector<Panel> panels;
    std::vector<double> resumes;
    std::optional<Point> peak; ///< the best of the first curve, if that ranks the run and no checkpoint has it
    Series scale;              ///< x against step for the current run; empty if they are the same

    double xOf(double step) const;
};

/// The first of `runs` is the current one. If it has no such axis, its own is used. Other runs that lack it are left
/// out.
Plot makePlot(const std::vector<PlottedRun>& runs, const PlotOptions& options, const Task& task);

/// x against step. Empty for the run's own axis; nothing if the run has no such axis. Time is in seconds.
std::optional<Series> scaleOf(const RunData& data, XAxis axis);
/// Beyond its ends, a scale goes on at its mean slope.
double along(const Series& scale, double step);
/// With `strength` from 0 to 1. Nothing if that would change nothing.
std::optional<Series> smoothedBy(const Series& points, double strength);

/// The best point of the curve that ranks the run, if no checkpoint has that score.
std::optional<Point> unsavedPeakOf(const Run& run);

/// The run's metrics, grouped as they are plotted together.
std::vector<MetricGroup> groupsOf(const RunData& data);

} // namespace cairn::app
