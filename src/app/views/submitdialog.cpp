// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/submitdialog.h"

#include "api/hosts.h"
#include "app/strings.h"
#include "app/views/parts.h"

#include <QFontDatabase>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>
#include <QSpinBox>

#include <algorithm>
#include <array>

namespace cairn::app {

SubmitDialog::SubmitDialog(Session& session, QWidget* parent)
    : QDialog(parent)
    , m_session(session)
    , m_origin(session.origin())
    , m_job(session.jobs())
    , m_more(new QLineEdit)
    , m_tasks(new QSpinBox)
    , m_summary(plainLabel("strong"))
    , m_script(new QPlainTextEdit)
    , m_problem(plainLabel("note"))
    , m_submit(new QPushButton(tr("Submit")))
{
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Submit to Slurm"));
    m_summary->setObjectName("jobSummary");
    m_summary->setWordWrap(true);
    m_script->setObjectName("jobScript");
    m_script->setAccessibleName(tr("Batch script"));
    m_script->setReadOnly(true);
    m_script->setFrameShape(QFrame::NoFrame);
    m_script->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    m_problem->setObjectName("jobProblem");
    m_problem->setWordWrap(true);
    theme::setTone(m_problem, Tone::Bad);
    m_submit->setObjectName("submitJob");
    m_submit->setDefault(true);
    auto* cancel = new QPushButton(tr("Cancel"));
    cancel->setAutoDefault(false);

    QVBoxLayout* layout = pageLayout(this);
    layout->addWidget(plainLabel("title", m_origin.empty() ? tr("Submit to Slurm")
                                                           : tr("Submit to Slurm on %1").arg(shown(hostOf(m_origin)))));
    layout->addLayout(makeFields());
    layout->addWidget(cardAround(rowOf({m_script}), {6, 4, 6, 4}), 1);
    layout->addWidget(m_problem);
    QHBoxLayout* footer = rowOf({m_summary, cancel, m_submit});
    footer->setStretch(0, 1);
    layout->addLayout(footer);
    m_problem->hide();

    m_pause.setSingleShot(true);
    m_pause.setInterval(400);
    connect(&m_pause, &QTimer::timeout, this, &SubmitDialog::startDrafting);
    connect(m_tasks, &QSpinBox::valueChanged, this, [this] {
        m_job.abandon();
        m_draft.reset();
        m_submit->setEnabled(false);
        m_pause.start();
    });
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_submit, &QPushButton::clicked, this, &SubmitDialog::submit);
}

QLayout* SubmitDialog::makeFields()
{
    struct Field {
        const char* option;
        QString label;
        QString hint;
    };
    const std::array<Field, 4> fields{{{"account", tr("&Account"), tr("your usual")},
                                       {"partition", tr("&Partition"), tr("the usual")},
                                       {"time", tr("T&ime for each task"), tr("such as 2:00:00")},
                                       {"gpus", tr("&GPUs for each task"), tr("none")}}};
    auto* grid = new QGridLayout;
    grid->setHorizontalSpacing(10);
    grid->setVerticalSpacing(4);
    const auto add = [grid](const QString& text, QWidget* field, int row, int column, int width) {
        QLabel* label = plainLabel("muted", text);
        label->setBuddy(field);
        grid->addWidget(label, row, column, 1, width);
        grid->addWidget(field, row + 1, column, 1, width);
    };

    SbatchOptions usual = settingsOfHost(m_origin).value_or(HostSettings()).sbatch;
    for (int column = 0; const auto& [option, label, hint] : fields) {
        const std::string name = std::string("--") + option;
        auto* field = m_fields[name] = new QLineEdit(QString::fromStdString(sbatchValue(usual, name)));
        field->setObjectName(option);
        field->setPlaceholderText(hint);
        add(label, field, 0, column++, 1);
        connect(field, &QLineEdit::textChanged, this, &SubmitDialog::showScript);
        usual = overlaid(usual, {name + '='});
    }
    m_more->setObjectName("moreOptions");
    m_more->setText(QString::fromStdString(join(usual, " ")));
    m_more->setPlaceholderText(tr("such as --mem=8G --qos=low"));
    connect(m_more, &QLineEdit::textChanged, this, &SubmitDialog::showScript);
    add(tr("&More options for sbatch"), m_more, 2, 0, 3);
    m_tasks->setObjectName("mostTasks");
    m_tasks->setRange(1, int(mostTasks));
    m_tasks->setValue(int(defaultTasks));
    add(tr("&Tasks, at most"), m_tasks, 2, 3, 1);
    return grid;
}

Result<SbatchOptions> SubmitDialog::options() const
{
    std::vector<std::string> words;
    for (const auto& [name, field] : m_fields) {
        if (const QString value = field->text().trimmed(); !value.isEmpty())
            words.push_back(name + '=' + value.toStdString());
    }
    for (const QString& word : QProcess::splitCommand(m_more->text()))
        words.push_back(word.toStdString());
    return parseSbatchOptions(words);
}

void SubmitDialog::draft(JobWork work, const std::vector<PlanItem>& agreed)
{
    m_work = std::move(work);
    for (const PlanItem& item : agreed)
        m_agreed.insert(item.path);
    startDrafting();
    resize(780, 520);
    open();
}

void SubmitDialog::retry(const BatchJob& job)
{
    m_retried = job.job;
    m_tasks->setEnabled(false);
    m_script->parentWidget()->hide();
    m_summary->setText(tr("Runs again the %1 of job %2 that did not finish.")
                           .arg(shown(countOf(job.total - job.done, "task")), shown(job.id)));
    resize(780, 0);
    open();
}

void SubmitDialog::startDrafting()
{
    m_submit->setEnabled(false);
    m_summary->setText(tr("Dividing the work…"));
    m_job.start(
        JobKind::Reading,
        [&client = m_session.client(), request = DraftRequest{m_work, std::size_t(m_tasks->value())}](Job& job) {
            return client.ask(request, job.task);
        },
        [this](Result<JobDraft> made) { showDraft(std::move(made)); });
}

void SubmitDialog::showDraft(Result<JobDraft> made)
{
    m_summary->setText(tr("Nothing will be submitted."));
    if (!made)
        return say(shown(made.error().text()));
    if (std::ranges::any_of(made->preview.items,
                            [this](const PlanItem& item) { return !m_agreed.contains(item.path); }))
        return say(tr("The files have changed since the plan was shown. Look at it again."));
    if (made->tasks == 0)
        return;
    m_summary->setText(tr("%1 It takes %2.").arg(shown(made->summary), shown(countOf(made->tasks, "task"))));
    m_draft = std::move(*made);
    showScript();
}

void SubmitDialog::showScript()
{
    if (!m_draft && m_retried.empty())
        return;
    const Result<SbatchOptions> chosen = options();
    say(chosen ? QString() : shown(chosen.error().cause));
    m_submit->setEnabled(chosen.has_value());
    if (!chosen || !m_draft)
        return;
    const std::string script = m_draft->script(*chosen);
    QStringList lines;
    for (const std::string_view line : split(trimmed(script), '\n'))
        lines << shown(line);
    m_script->setPlainText(lines.join('\n'));
}

void SubmitDialog::say(const QString& problem)
{
    m_problem->setText(problem);
    m_problem->setVisible(!problem.isEmpty());
}

void SubmitDialog::submit()
{
    m_submit->setEnabled(false);
    const auto send = [&client = m_session.client(), origin = m_origin, chosen = options().value_or(SbatchOptions()),
                       drafted = m_draft ? m_draft->job : Path(), retried = m_retried](Job& job) {
        Result<BatchJob> sent = retried.empty() ? client.ask(SubmitRequest{drafted, chosen}, job.task)
                                                : client.ask(RetryJobRequest{retried, chosen}, job.task);
        if (sent)
            std::ignore = rememberSbatchOptions(origin, chosen);
        return sent;
    };
    m_job.start(JobKind::Change, send, [this](const Result<BatchJob>& job) {
        m_submit->setEnabled(true);
        if (!job)
            return say(shown(job.error().text()));
        accept();
        Q_EMIT submitted(*job);
    });
}

} // namespace cairn::app
