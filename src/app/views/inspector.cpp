// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/inspector.h"

#include "app/models/health.h"
#include "app/models/reports.h"
#include "app/session.h"
#include "app/strings.h"
#include "ui_inspector.h"

#include <utility>

namespace cairn::app {
namespace {

/// Paragraphs, so that lines that wrap stay apart.
QString paragraph(const QString& text, bool isFirst, bool isStrong = false)
{
    return QString("<p style='margin: %1px 0 0 0; font-weight: %2'>%3</p>")
        .arg(isFirst ? 0 : 5)
        .arg(isStrong ? 600 : 400)
        .arg(text.toHtmlEscaped());
}

QStringList remarksOn(const Run& run, const Checkpoint& checkpoint)
{
    QStringList lines;
    if (!checkpoint.archived.empty())
        lines << Inspector::tr("Archived at %1").arg(shown(checkpoint.archived));
    if (!checkpoint.source.empty())
        lines << Inspector::tr("A copy of %1").arg(shown(nameOf(checkpoint.source)));
    if (const auto evidence = run.evidence.find(checkpoint.series);
        checkpoint.isOriginal() && evidence != run.evidence.end())
        lines << shown(describe(checkpoint.series, evidence->second));
    if (!checkpoint.note.empty())
        lines << Inspector::tr("Note: %1").arg(shown(checkpoint.note).left(300));
    if (checkpoint.evaluation && !checkpoint.evaluation->error.empty())
        lines << Inspector::tr("Its evaluation failed: %1").arg(shown(checkpoint.evaluation->error).left(300));
    if (const auto& published = checkpoint.publication)
        lines << Inspector::tr("In W&B as %1, run %2").arg(shown(published->artifact), shown(published->runId));
    if (const auto stored = run.layout == "registry" ? checkpoint.metric("performance_score") : std::nullopt)
        lines << shown(describeStoredScore(*stored, metricsForRegistry(checkpoint)));
    for (auto promotion = run.promotions.rbegin(); promotion != run.promotions.rend() && lines.size() < 4;
         ++promotion) {
        if (promotion->source == stateKey(run.path, checkpoint.path))
            lines << shown(describe(*promotion)).left(300);
    }
    return lines;
}

} // namespace

Inspector::Inspector(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::Inspector>())
{
    m_ui->setupUi(this);
    setAttribute(Qt::WA_StyledBackground);
    m_ui->valueTable->setTextElideMode(Qt::ElideLeft);
    m_ui->valueTable->setEmptyText(tr("There are no such values."));
    // A long name in a message must not widen the pane.
    for (QWidget* label : {m_ui->findings, m_ui->remarks})
        label->setMinimumWidth(1);
    m_ui->tabs->setCornerWidget(m_ui->contentFilter);
    connect(m_ui->contentFilter, &QLineEdit::textChanged, this, &Inspector::showLists);
    connect(m_ui->tabs, &QTabWidget::currentChanged, this,
            [this] { m_ui->contentFilter->setEnabled(m_ui->tabs->currentWidget() != m_ui->fileTable); });
}

Inspector::~Inspector() = default;

void Inspector::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    m_filtering.emplace(session.jobs());
    m_ui->tensors->attach(session);
    m_ui->valueTable->rowsModel().sortWith(session.jobs());
    connect(&session, &Session::selectionChanged, this, &Inspector::showSelection);
    connect(&session, &Session::healthChanged, this, &Inspector::showFindings);
    showSelection();
}

void Inspector::showSelection()
{
    const std::vector<const Checkpoint*> selected = m_session->selected();
    const bool single = selected.size() == 1;
    setVisible(!selected.empty());
    for (QWidget* widget : std::initializer_list<QWidget*>{m_ui->tabs, m_ui->composition})
        widget->setVisible(single && selected[0]->archived.empty());
    m_ui->hint->setVisible(!single);
    m_ui->remarks->setText(single ? remarksOn(m_session->current()->run, *selected[0]).join('\n') : QString());
    m_ui->remarks->setVisible(!m_ui->remarks->text().isEmpty());
    if (!single) {
        std::uint64_t bytes = 0;
        for (const Checkpoint* checkpoint : selected)
            bytes += checkpoint->bytes;
        m_job->abandon();
        m_signature.clear();
        m_ui->checkpointName->setText(selected.empty() ? QString() : shown(countOf(selected.size(), "checkpoint")));
        m_ui->checkpointFacts->setText(selected.empty() ? QString() : shown(formatBytes(bytes)));
        m_ui->hint->setText(selected.size() == 2 ? tr("Compare shows how their tensors differ.")
                                                 : tr("Select one of them to see what is in it."));
    } else if (!selected[0]->archived.empty()) {
        m_job->abandon();
        m_signature.clear();
        m_problems.clear();
        m_ui->checkpointName->setText(shown(nameOf(selected[0]->path)));
        m_ui->checkpointFacts->setText(shown(formatBytes(selected[0]->bytes)));
        m_ui->hint->setText(tr("Recall it to see what is in it."));
        m_ui->hint->show();
    } else if (std::string signature = signatureOf(*selected[0]); signature != m_signature) {
        m_signature = std::move(signature);
        m_problems.clear();
        m_ui->checkpointName->setText(shown(nameOf(selected[0]->path)));
        m_ui->checkpointFacts->setText(tr("Reading…"));
        m_ui->composition->setParts({});
        m_ui->fileTable->setRows(fileRows(*selected[0]));
        m_session->jobs().discard(std::exchange(m_inspection, std::make_shared<Inspection>()));
        showLists();
        m_job->start(
            JobKind::Background,
            [&client = m_session->client(), path = selected[0]->path,
             bytes = selected[0]->compressed ? 0 : selected[0]->bytes](Job& job) -> Result<Opened> {
                Inspection inspection = CAIRN_TRY(client.ask(InspectRequest{path}, job.task));
                Opened opened{std::make_shared<const Inspection>(std::move(inspection))};
                opened.composition = compositionOf(*opened.inspection, bytes);
                for (const TensorSummary& tensor : opened.inspection->tensors)
                    opened.weights += tensor.role == Role::Weights ? tensor.elements : 0;
                return opened;
            },
            [this](const Result<Opened>& result) { showContents(result); });
    }
    showFindings();
}

void Inspector::showContents(const Result<Opened>& result)
{
    const Checkpoint& checkpoint = *m_session->selected().at(0);
    for (const Error& problem : result ? result->inspection->problems : std::vector{result.error()})
        m_problems << shown(
            findingOf(problem, checkpoint.isFolder ? checkpoint.path : checkpoint.path.parent_path()).message);
    QStringList facts{shown(formatBytes(checkpoint.bytes))};
    if (result) {
        m_inspection = result->inspection;
        facts << shown(m_inspection->format);
        if (result->weights > 0)
            facts << tr("%1 parameters").arg(compactCount(result->weights));
        if (!m_inspection->base.empty())
            facts << tr("on top of %1").arg(shown(nameOf(m_inspection->base)));
        const auto part = [](const QString& name, std::uint64_t bytes, std::size_t color) {
            return ShareBar::Part{name, bytes, [color] { return theme::curveColor(color); }};
        };
        const Composition& parts = result->composition;
        m_ui->composition->setParts({part(tr("Weights"), parts.weights, 0),
                                     part(tr("Optimizer"), parts.optimizer, 4),
                                     part(tr("EMA"), parts.average, 2),
                                     {tr("Other"), parts.other, [] { return theme::colors().outline; }}});
        showLists();
    }
    m_ui->checkpointFacts->setText(facts.join(" · "));
    showFindings();
}

void Inspector::showLists()
{
    const std::string filter = m_ui->contentFilter->text().toStdString();
    m_ui->tensors->present(m_inspection, filter);
    m_filtering->start(
        JobKind::Background,
        [inspection = m_inspection, run = m_session->current(), filter](Job&) {
            return valueRows(run ? run->run.parameters : std::vector<StoredValue>(), inspection, filter);
        },
        [this](Rows rows) {
            m_session->jobs().discard(std::make_shared<Rows>(m_ui->valueTable->rowsModel().rows()));
            m_ui->valueTable->setRows(std::move(rows));
        });
}

void Inspector::showFindings()
{
    constexpr int most = 2;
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
    QString html;
    for (const QString& line : lines)
        html += paragraph(line, html.isEmpty());
    for (const QString& advice : health.advice.mid(0, most))
        html += paragraph(advice, false, true);
    m_ui->findings->setText(html);
    m_ui->findings->setToolTip(
        asToolTip(health.details.size() > most ? (health.details + health.advice).join('\n') : QString()));
    m_ui->findings->setVisible(!lines.isEmpty());
    theme::setTone(m_ui->findings, health.tone);
}

} // namespace cairn::app
