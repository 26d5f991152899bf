// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/jobspanel.h"

#include "app/slurmjobs.h"
#include "app/strings.h"
#include "ui_jobspanel.h"

#include <QHeaderView>

namespace cairn::app {

JobsPanel::JobsPanel(QWidget* parent)
    : QFrame(parent)
    , m_ui(std::make_unique<Ui::JobsPanel>())
{
    m_ui->setupUi(this);
    m_ui->jobTable->setSortingEnabled(false);
    m_ui->jobTable->horizontalHeader()->hide();
    m_ui->jobTable->setStretchColumn(1, 200);
    m_ui->jobTable->setEmptyText(tr("Nothing is running. Results and errors are listed here."));
    m_timer.setInterval(250);
    connect(&m_timer, &QTimer::timeout, this, &JobsPanel::refresh);
    hide();
}

JobsPanel::~JobsPanel() = default;

void JobsPanel::attach(Session& session, SlurmJobs& slurm)
{
    m_slurm = &slurm;
    connect(m_slurm, &SlurmJobs::changed, this, &JobsPanel::refresh);
    m_jobs = &session.jobs();
    connect(m_jobs, &JobRunner::activityChanged, this, &JobsPanel::refresh);
    connect(&session, &Session::noticed, this, [this](const Message& notice) {
        constexpr std::size_t mostKept = 200;
        const std::map<Tone, QString> states{
            {Tone::Bad, tr("error")}, {Tone::Warning, tr("warning")}, {Tone::Good, tr("done")}};
        m_ended.push_front({0,
                            {states.contains(notice.tone) ? states.at(notice.tone) : tr("note"), notice.tone},
                            notice.text,
                            QTime::currentTime().toString()});
        m_ended.resize(std::min(m_ended.size(), mostKept));
        refresh();
    });
    connect(m_ui->cancelSelected, &QPushButton::clicked, this, &JobsPanel::cancelChosen);
    connect(m_ui->retrySelected, &QPushButton::clicked, this, [this] {
        if (const BatchJob* job = chosenSlurmJob())
            m_slurm->offerRetry(*job);
    });
    connect(m_ui->jobTable->selectionModel(), &QItemSelectionModel::selectionChanged, this, &JobsPanel::updateButtons);
}

const BatchJob* JobsPanel::chosenSlurmJob() const
{
    const std::vector<std::string> keys = m_ui->jobTable->selectedKeys();
    const std::vector<BatchJob>& jobs = m_slurm->jobs();
    const auto chosen = keys.empty() ? jobs.begin() : std::ranges::find(jobs, Path(keys[0]), &BatchJob::job);
    const bool yieldsToOwn = keys.empty() && m_jobs->foremost();
    return chosen == jobs.end() || yieldsToOwn ? nullptr : &*chosen;
}

void JobsPanel::cancelChosen()
{
    const std::vector<std::string> keys = m_ui->jobTable->selectedKeys();
    if (const BatchJob* job = chosenSlurmJob())
        m_slurm->cancel(*job);
    else if (const auto foremost = m_jobs->foremost())
        m_jobs->cancel(keys.empty() ? foremost->id : parseInteger(keys[0]).value_or(foremost->id));
}

void JobsPanel::updateButtons()
{
    const BatchJob* job = chosenSlurmJob();
    m_ui->cancelSelected->setEnabled(job ? !job->hasEnded() : m_jobs->foremost().has_value());
    m_ui->retrySelected->setVisible(job && job->hasEnded() && job->state != JobState::Done);
}

JobsPanel::Line JobsPanel::lineFor(const BatchJob& job)
{
    const std::map<JobState, Badge> states{
        {JobState::Queued, {tr("queued"), Tone::Muted}},
        {JobState::Running, {tr("running"), Tone::Accent}},
        {JobState::Done, {tr("done"), job.errors.empty() ? Tone::Good : Tone::Warning}},
        {JobState::Failed, {tr("failed"), Tone::Bad}},
        {JobState::Cancelled, {tr("cancelled"), Tone::Muted}}};
    const std::string subject = job.paths.size() == 1 ? nameOf(job.paths[0]) : countOf(job.paths.size(), "item");
    QString text = tr("Slurm job %1: %2 %3 (%4)")
                       .arg(shown(job.id), shown(job.operation), shown(subject), shown(formatBytes(job.bytes)));
    if (job.hasEnded())
        text += ". " + shown(job.summary);
    if (!job.errors.empty())
        text += ' ' + shown(Error{{}, nameOf(job.errors[0].path), job.errors[0].cause}.text());
    const bool showsShare = !job.hasEnded() && job.bytes > 0;
    return {.state = states.at(job.state),
            .text = text,
            .pace = tr("%1 of %2").arg(job.done).arg(shown(countOf(job.total, "task"))),
            .share = showsShare ? std::optional(double(job.bytesDone) / double(job.bytes)) : std::nullopt,
            .slurmJob = job.job};
}

void JobsPanel::showEvent(QShowEvent*)
{
    refresh();
}

void JobsPanel::refresh()
{
    if (!isVisible())
        return m_timer.stop();
    const auto lines = std::make_shared<std::vector<Line>>();
    for (const JobRunner::Status& job : m_jobs->statuses()) {
        const Progress& progress = job.progress;
        lines->push_back(
            {job.id,
             {tr("running"), Tone::Accent},
             progress.activity.empty() ? tr("Starting") : shown(progress.activity),
             job.pace(),
             progress.total > 0 ? std::optional(double(progress.done) / double(progress.total)) : std::nullopt});
    }

    lines->empty() ? m_timer.stop() : m_timer.start();
    constexpr std::size_t mostOfSlurm = 20;
    std::ranges::transform(std::span(m_slurm->jobs()).first(std::min(m_slurm->jobs().size(), mostOfSlurm)),
                           std::back_inserter(*lines), lineFor);
    lines->insert(lines->end(), m_ended.begin(), m_ended.end());
    const auto cell = [lines](std::size_t row, int column) -> Cell {
        const Line& line = (*lines)[row];
        if (column < 2)
            return column == 0 ? badgeCell(line.state.text, line.state.tone)
                               : Cell{.text = line.text, .toolTip = line.text};
        if (column == 2)
            return {line.pace, {}, Tone::Muted};
        return {.text = line.share ? QString("%1%").arg(int(100 * *line.share)) : QString(), .bar = line.share};
    };
    m_ui->jobTable->setRows({{{tr("State")}, {tr("Job")}, {tr("Pace"), {}, true}, {tr("Done"), {}, true}},
                             lines->size(),
                             cell,
                             "jobs",
                             [lines](std::size_t row) {
                                 if (!(*lines)[row].slurmJob.empty())
                                     return (*lines)[row].slurmJob.native();
                                 return (*lines)[row].id > 0 ? std::to_string((*lines)[row].id)
                                                             : fmt::format("ended {}", lines->size() - row);
                             }});
    updateButtons();
}

} // namespace cairn::app
