// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/jobs/jobrunner.h"
#include "app/plots/metricplot.h"

namespace cairn::app {

class Session;

/// The plot of the session's current run and its overlays, showing and setting the session's selection.
class RunPlot : public MetricPlot {
    Q_OBJECT

public:
    using MetricPlot::MetricPlot;

    /// A preview shows the current run alone, and changes no selection.
    void attach(Session& session, bool isPreview = false);
    const PlotOptions& options() const { return m_options; }
    void setOptions(PlotOptions options);

private:
    void rebuild();
    void showMarkers();
    void pick(const std::vector<Path>& checkpoints, Qt::KeyboardModifiers modifiers);

    Session* m_session = nullptr;
    bool m_isPreview = false;
    PlotOptions m_options;
    std::optional<LatestJob> m_job;
};

} // namespace cairn::app
