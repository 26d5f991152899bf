// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/plandialog.h"

#include "actions/summary.h"
#include "app/models/reports.h"
#include "app/strings.h"
#include "ui_plandialog.h"

#include <algorithm>

namespace cairn::app {

PlanDialog::PlanDialog(JobRunner& jobs, const QString& title, const QString& verb, Path base, QWidget* parent)
    : QDialog(parent)
    , m_ui(std::make_unique<Ui::PlanDialog>())
    , m_jobs(jobs)
    , m_job(jobs)
    , m_verb(verb)
    , m_base(std::move(base))
{
    m_ui->setupUi(this);
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(verb);
    m_ui->title->setText(title);
    m_ui->title->setMinimumWidth(1);
    m_ui->applyButton->setText(verb);
    m_ui->notes->hide();
    m_ui->progress->hide();
    m_ui->planTable->setStretchColumn(3, 160);
    m_ui->planTable->setSelectionMode(QAbstractItemView::NoSelection);
    resize(width(), 420);

    m_progressTimer.setInterval(200);
    connect(&m_progressTimer, &QTimer::timeout, this, &PlanDialog::showProgress);
    connect(m_ui->cancelButton, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_ui->applyButton, &QPushButton::clicked, this, [this] {
        accept();
        Q_EMIT approved(m_plan);
    });
}

PlanDialog::~PlanDialog() = default;

void PlanDialog::addOptions(QWidget* options)
{
    m_ui->optionsLayout->addWidget(options);
    resize(width(), 640);
}

void PlanDialog::setScope(const QString& title, Path base)
{
    m_ui->title->setText(title);
    m_base = std::move(base);
}

void PlanDialog::replan(Planner planner)
{
    m_ui->applyButton->setEnabled(false);
    m_progressTimer.start();
    m_job.start(
        JobKind::Reading, [planner = std::move(planner)](Job& job) { return planner(job.task); },
        [this](Result<Plan> plan) { showPlan(std::move(plan)); });
}

void PlanDialog::showProgress()
{
    const auto job = m_jobs.foremost();
    m_ui->summary->setText(job && !job->progress.activity.empty() ? shown(job->progress.activity) + "…"
                                                                  : tr("Planning…"));
    m_ui->progress->show();
}

void PlanDialog::showPlan(Result<Plan> plan)
{
    constexpr std::size_t mostNotes = 3;
    m_progressTimer.stop();
    m_ui->progress->hide();
    QStringList notes;
    if (plan) {
        m_plan = std::move(*plan);
        for (std::size_t i = 0; i < std::min(m_plan.notes.size(), mostNotes); ++i)
            notes << shown(m_plan.notes[i]);
        if (m_plan.notes.size() > mostNotes)
            notes << tr("There are %1 more such notes.").arg(m_plan.notes.size() - mostNotes);
    } else {
        m_plan = {};
        notes << shown(Error{{}, nameOf(plan.error().path), plan.error().cause}.text());
    }
    m_ui->notes->setText(notes.join('\n'));
    m_ui->notes->setVisible(!notes.isEmpty());
    theme::setTone(m_ui->notes, plan ? Tone::Plain : Tone::Warning);
    m_ui->planTable->setRows(planRows(m_plan, m_base));
    m_ui->summary->setText(plan ? shown(summarize(m_plan)) : tr("Nothing will be changed."));
    m_ui->applyButton->setText(m_plan.permanent ? tr("Delete for Good") : m_verb);
    m_ui->applyButton->setEnabled(!m_plan.isEmpty());
    theme::setTone(m_ui->applyButton, m_plan.permanent ? Tone::Bad : Tone::Plain);
}

} // namespace cairn::app
