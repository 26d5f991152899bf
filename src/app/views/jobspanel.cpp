// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/jobspanel.h"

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

void JobsPanel::attach(Session& session)
{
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
    connect(m_ui->cancelSelected, &QPushButton::clicked, this, [this] {
        const std::vector<std::string> keys = m_ui->jobTable->selectedKeys();
        if (const auto foremost = m_jobs->foremost())
            m_jobs->cancel(keys.empty() ? foremost->id : parseInteger(keys[0]).value_or(foremost->id));
    });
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
    m_ui->cancelSelected->setEnabled(!lines->empty());
    lines->empty() ? m_timer.stop() : m_timer.start();
    lines->insert(lines->end(), m_ended.begin(), m_ended.end());
    const auto cell = [lines](std::size_t row, int column) -> Cell {
        const Line& line = (*lines)[row];
        if (column < 2)
            return column == 0 ? badgeCell(line.state.text, line.state.tone) : Cell{line.text};
        if (column == 2)
            return {line.pace, {}, Tone::Muted};
        return {.text = line.share ? QString("%1%").arg(int(100 * *line.share)) : QString(), .bar = line.share};
    };
    m_ui->jobTable->setRows({{{tr("State")}, {tr("Job")}, {tr("Pace"), {}, true}, {tr("Done"), {}, true}},
                             lines->size(),
                             cell,
                             "jobs",
                             [lines](std::size_t row) {
                                 return (*lines)[row].id > 0 ? std::to_string((*lines)[row].id)
                                                             : fmt::format("ended {}", lines->size() - row);
                             }});
}

} // namespace cairn::app
