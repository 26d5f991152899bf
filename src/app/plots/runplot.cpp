// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/runplot.h"

#include "app/models/checkpointmodel.h"
#include "app/models/health.h"
#include "app/session.h"
#include "app/strings.h"

#include <cmath>

namespace cairn::app {
namespace {

Symbol symbolOf(const Run& run, const Checkpoint& checkpoint, const Health& health)
{
    if (health.isTroubled())
        return Symbol::Troubled;
    if (checkpoint.path.native() == run.best.native())
        return Symbol::Best;
    if (checkpoint.path.native() == run.latest.native())
        return Symbol::Latest;
    if (checkpoint.pinned)
        return Symbol::Pinned;
    if (!checkpoint.archived.empty())
        return Symbol::Archived;
    return checkpoint.compressed ? Symbol::Compressed : Symbol::Plain;
}

std::vector<std::optional<double>> scoresIn(const Plot& plot, const Checkpoint& checkpoint)
{
    std::vector<std::optional<double>> scores;
    for (const Plot::Panel& panel : plot.panels) {
        const auto score = checkpoint.metric(panel.curves.at(0).metric);
        scores.push_back(std::isfinite(score.value_or(NAN)) ? score : std::nullopt);
    }
    return scores;
}

} // namespace

void RunPlot::attach(Session& session, bool isPreview)
{
    m_session = &session;
    m_isPreview = isPreview;
    m_options.defaultPanels = isPreview ? 1 : 2;
    m_job.emplace(session.jobs());
    connect(&session, &Session::currentChanged, this, &RunPlot::rebuild);
    connect(&session, &Session::overlaysChanged, this, &RunPlot::rebuild);
    for (const auto signal : {&Session::selectionChanged, &Session::healthChanged, &Session::doomedChanged})
        connect(&session, signal, this, &RunPlot::showMarkers);
    if (!isPreview)
        connect(this, &MetricPlot::picked, this, &RunPlot::pick);
    Sweep& sweep = session.sweep();
    connect(this, &MetricPlot::pointedAt, &sweep,
            [&sweep](const Path& run) { sweep.highlight(run.empty() ? std::set<Path>() : std::set{run}); });
    connect(&sweep, &Sweep::highlightChanged, this, [this, &sweep] { setHighlighted(sweep.highlighted()); });
    connect(&sweep, &Sweep::changed, this, [this, &sweep] {
        const SweepChoices& choices = sweep.choices();
        if (m_isPreview
            || (choices.showsTraining == m_options.showsTraining && choices.reviewGroups == m_options.groups))
            return;
        m_options.showsTraining = choices.showsTraining;
        m_options.groups = choices.reviewGroups;
        rebuild();
    });
    rebuild();
}

void RunPlot::setOptions(PlotOptions options)
{
    m_options = std::move(options);
    rebuild();
}

void RunPlot::rebuild()
{
    std::vector<PlottedRun> runs;
    const auto add = [&](const std::shared_ptr<const RunData>& run) {
        runs.push_back({run, m_session->colorIndexOf(run->run.path), shownRun(nameOf(run->run.path))});
    };
    if (m_session->current())
        add(m_session->current());
    for (const auto& [path, run] : m_session->overlays()) {
        if (run && !runs.empty() && !m_isPreview && path != m_session->currentRunPath())
            add(run);
    }
    m_job->start(
        JobKind::Background,
        [runs, options = m_options, isRead = m_session->isCurrentRead()](Job& job) {
            Plot made = makePlot(runs, options, job.task);
            made.isRead = isRead;
            return std::make_shared<const Plot>(std::move(made));
        },
        [this](std::shared_ptr<const Plot> made) {
            m_session->jobs().discard(setPlot(std::move(made)));
            showMarkers();
        });
}

void RunPlot::showMarkers()
{
    const auto current = m_session->current();
    if (!current || current->run.path != plot().run)
        return setMarkers({});
    const Run& run = current->run;
    std::set<Path> selected;
    for (const Checkpoint* checkpoint : m_session->selected())
        selected.insert(checkpoint->source.empty() ? checkpoint->path : checkpoint->source);
    std::vector<Marker> all;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.step || !checkpoint.source.empty()) // a copy shares the marker of its source
            continue;
        const Health health = healthOf(checkpoint, m_session->validationOf(checkpoint));
        all.push_back({checkpoint.path, double(*checkpoint.step), symbolOf(run, checkpoint, health),
                       selected.contains(checkpoint.path), m_session->doomed().contains(checkpoint.path),
                       displayName(run, checkpoint) + " · " + health.label, scoresIn(plot(), checkpoint)});
    }
    setMarkers(std::move(all));
}

void RunPlot::pick(const std::vector<Path>& checkpoints, Qt::KeyboardModifiers modifiers)
{
    std::vector<Path> paths =
        modifiers & (Qt::ControlModifier | Qt::ShiftModifier) ? m_session->selection() : std::vector<Path>();
    if (checkpoints.size() != 1 || std::erase(paths, checkpoints[0]) == 0)
        paths.insert(paths.end(), checkpoints.begin(), checkpoints.end());
    m_session->select(paths);
}

} // namespace cairn::app
