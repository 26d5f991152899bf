// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/driftpanel.h"

#include "app/strings.h"
#include "ui_driftpanel.h"

#include <utility>

namespace cairn::app {

DriftPanel::DriftPanel(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::DriftPanel>())
{
    m_ui->setupUi(this);
    connect(m_ui->measureDrift, &QPushButton::clicked, this, &DriftPanel::measure);
    connect(m_ui->heatMap, &HeatMap::intervalClicked, this, &DriftPanel::comparisonRequested);
}

DriftPanel::~DriftPanel() = default;

void DriftPanel::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    connect(&session, &Session::currentChanged, this, &DriftPanel::followRun);
}

void DriftPanel::followRun()
{
    if (std::exchange(m_run, m_session->currentRunPath()) == m_session->currentRunPath())
        return;
    m_job->abandon();
    m_ui->driftTitle->setText(
        tr("How far each layer of %1 moved since the checkpoint before").arg(shown(nameOf(m_run))));
    m_ui->driftProblems->hide();
    m_ui->heatMap->setDrift({});
    m_ui->heatMap->setMessage(tr("Measure the run to see which layers moved, froze or blew up, and when.\nIt reads the "
                                 "weights of up to 64 checkpoints."));
}

void DriftPanel::measure()
{
    m_ui->heatMap->setMessage(tr("Measuring…"));
    m_job->start(
        JobKind::Reading,
        [&client = m_session->client(), run = m_run, compute = m_session->compute()](Job& job) {
            return client.ask(computedOn(compute, DriftRequest{run}), job.task);
        },
        [this](Result<Drift> drift) { present(std::move(drift)); });
}

void DriftPanel::present(Result<Drift> drift)
{
    QStringList passedOver;
    for (const Error& problem : drift ? drift->problems : std::vector<Error>())
        passedOver << shown(relativePath(problem.path, m_run).native());
    m_ui->driftProblems->setText(tr("Passed over, since they cannot be read: %1").arg(passedOver.join(", ")));
    m_ui->driftProblems->setVisible(!passedOver.isEmpty());
    m_ui->heatMap->setMessage(drift ? tr("Its checkpoints have no floating-point weights in common.")
                                    : tr("It was not measured: %1.").arg(shown(drift.error().cause)));
    m_ui->heatMap->setDrift(drift ? std::move(*drift) : Drift());
}

} // namespace cairn::app
