// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/inspector.h"

#include "app/models/health.h"
#include "app/models/reports.h"
#include "app/session.h"
#include "app/strings.h"
#include "catalog/storedfacts.h"
#include "ui_inspector.h"

namespace cairn::app {

Inspector::Inspector(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::Inspector>())
{
    m_ui->setupUi(this);
    setAttribute(Qt::WA_StyledBackground);
    m_ui->tensorTable->setTextElideMode(Qt::ElideLeft);
    m_ui->valueTable->setTextElideMode(Qt::ElideLeft);
    // A long name in a message must not widen the pane.
    for (QWidget* label : {m_ui->findings, m_ui->checkpointFacts})
        label->setMinimumWidth(1);
}

Inspector::~Inspector() = default;

void Inspector::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    connect(&session, &Session::selectionChanged, this, &Inspector::showSelection);
    connect(&session, &Session::healthChanged, this, &Inspector::showFindings);
    showSelection();
}

void Inspector::showSelection()
{
    const std::vector<const Checkpoint*> selected = m_session->selected();
    const bool single = selected.size() == 1;
    m_ui->tabs->setVisible(single);
    m_ui->hint->setVisible(!single);
    if (!single) {
        std::uint64_t bytes = 0;
        for (const Checkpoint* checkpoint : selected)
            bytes += checkpoint->bytes;
        m_job->abandon();
        m_signature.clear();
        m_ui->checkpointName->setText(selected.empty() ? QString() : shown(countOf(selected.size(), "checkpoint")));
        m_ui->checkpointFacts->setText(selected.empty() ? QString() : shown(formatBytes(bytes)));
        m_ui->hint->setText(selected.size() == 2
                                ? tr("Compare shows how their tensors differ.")
                                : tr("Select a checkpoint, in the table or on the plot, to see what is in it."));
    } else if (std::string signature = signatureOf(*selected[0]); signature != m_signature) {
        m_signature = std::move(signature);
        m_problems.clear();
        m_ui->checkpointName->setText(shown(nameOf(selected[0]->path)));
        m_ui->checkpointFacts->setText(tr("Reading…"));
        m_ui->fileTable->setRows(fileRows(*selected[0]));
        m_ui->tensorTable->setRows(tensorRows(std::make_shared<Inspection>()));
        m_ui->valueTable->setRows(valueRows(std::make_shared<Inspection>()));
        m_job->start(
            JobKind::Background,
            [&workspace = m_session->workspace(), path = selected[0]->path](Job& job) {
                return workspace.inspect(path, {}, job.task);
            },
            [this](Result<Inspection> result) { showContents(std::move(result)); });
    }
    showFindings();
}

void Inspector::showContents(Result<Inspection> result)
{
    const Checkpoint& checkpoint = *m_session->selected().at(0);
    for (const Error& problem : result ? result->problems : std::vector{result.error()})
        m_problems << shown(
            findingOf(problem, checkpoint.isFolder ? checkpoint.path : checkpoint.path.parent_path()).message);
    QStringList facts{shown(formatBytes(checkpoint.bytes))};
    QString origin = checkpoint.source.empty() ? QString() : tr("\nA copy of %1").arg(shown(nameOf(checkpoint.source)));
    if (result) {
        if (!result->base.empty())
            origin += tr("\nIncremental, on top of %1").arg(shown(nameOf(result->base)));
        const auto inspection = std::make_shared<const Inspection>(std::move(*result));
        std::uint64_t parameters = 0;
        for (const TensorSummary& tensor : inspection->tensors)
            parameters += tensor.role == Role::Weights ? tensor.elements : 0;
        facts << shown(inspection->format);
        if (parameters > 0)
            facts << shown(countOf(parameters, "weight"));
        m_ui->tensorTable->setRows(tensorRows(inspection));
        m_ui->valueTable->setRows(valueRows(inspection));
    }
    m_ui->checkpointFacts->setText(facts.join(" · ") + origin);
    showFindings();
}

void Inspector::showFindings()
{
    constexpr int most = 3;
    const std::vector<const Checkpoint*> selected = m_session->selected();
    Health health;
    if (selected.size() == 1) {
        health = healthOf(*selected[0], m_session->validationOf(*selected[0]));
        health.details += m_problems;
        health.details.removeDuplicates();
    }
    QStringList lines = health.details.mid(0, most);
    if (health.details.size() > most)
        lines << tr("and %1 more").arg(health.details.size() - most);
    // Paragraphs, so that messages that wrap stay apart.
    QString html;
    for (const QString& line : lines)
        html += QString("<p style='margin: %1px 0 0 0'>%2</p>").arg(html.isEmpty() ? 0 : 5).arg(line.toHtmlEscaped());
    m_ui->findings->setText(html);
    m_ui->findings->setToolTip(asToolTip(health.details.size() > most ? health.details.join('\n') : QString()));
    m_ui->findings->setVisible(!lines.isEmpty());
    theme::setTone(m_ui->findings, health.tone);
}

} // namespace cairn::app
