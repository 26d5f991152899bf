// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/evaluateform.h"

#include "app/strings.h"
#include "app/views/parts.h"
#include "base/units.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>

namespace cairn::app {

EvaluateForm::EvaluateForm(const Session& session, const QString& command, QWidget* parent)
    : QWidget(parent)
    , m_command(new QLineEdit(command))
    , m_scope(chooser("evaluationScope", tr("Which checkpoints")))
    , m_jobs(new QSpinBox)
    , m_timeout(new QLineEdit)
    , m_again(new QCheckBox(tr("&Again, if it has a result")))
{
    const Run& run = session.current()->run;
    const auto offer = [this](const QString& text, EvaluateRequest scope) {
        m_scope->addItem(text);
        m_scopes.push_back(std::move(scope));
    };
    std::vector<Path> own; // not the run's folder, which may hold other runs
    Timestamp newest = 0;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        own.push_back(checkpoint.path);
        newest = std::max(newest, checkpoint.modified);
    }
    if (!session.selection().empty())
        offer(tr("The selected checkpoints"), {.paths = session.selection()});
    if (!own.empty()) {
        offer(tr("Every checkpoint of this run"), {.paths = own});
        offer(tr("Its unscored checkpoints"), {.paths = own, .unscoredOnly = true});
    }
    offer(tr("Each new one, while it trains"), {.paths = {run.path}, .retries = false, .savedAfter = newest});
    if (session.runs().size() > 1)
        offer(tr("The unscored of all runs"), {.paths = {session.folder()}, .unscoredOnly = true});

    m_scope->setMaximumWidth(260);
    m_command->setObjectName("evaluationCommand");
    m_command->setAccessibleName(tr("Command"));
    m_command->setPlaceholderText("python evaluate.py {checkpoint} --samples {out}");
    m_jobs->setObjectName("evaluationJobs");
    m_jobs->setAccessibleName(tr("How many at once"));
    m_jobs->setRange(1, 256);
    m_jobs->setSuffix(tr(" at once"));
    m_timeout->setObjectName("evaluationTimeout");
    m_timeout->setAccessibleName(tr("Timeout"));
    m_timeout->setPlaceholderText(tr("timeout, as 30 min"));
    m_timeout->setMaximumWidth(150);
    m_again->setObjectName("evaluateAgain");
    QLabel* help = plainLabel(
        "caption", tr("{checkpoint} becomes a path that your trainer can load, {step} its step, and {out} an "
                      "empty folder for samples. The last line of JSON that the command prints gives the scores."));
    help->setWordWrap(true);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_command);
    layout->addWidget(help);
    layout->addLayout(rowOf({m_scope, m_jobs, m_timeout, m_again, nullptr}));
    m_command->setFocus();
    for (const QLineEdit* field : {m_command, m_timeout})
        connect(field, &QLineEdit::textChanged, this, &EvaluateForm::changed);
    connect(m_scope, &QComboBox::currentIndexChanged, this, &EvaluateForm::changed);
    connect(m_jobs, &QSpinBox::valueChanged, this, &EvaluateForm::changed);
    connect(m_again, &QCheckBox::toggled, this, &EvaluateForm::changed);
}

Result<EvaluateRequest> EvaluateForm::request() const
{
    EvaluateRequest request = m_scopes.at(m_scope->currentIndex());
    request.command = m_command->text().toStdString();
    request.jobs = m_jobs->value();
    request.again = m_again->isChecked() && !follows();
    const std::string timeout = m_timeout->text().trimmed().toStdString();
    request.timeout = parseDuration(timeout);
    if (!timeout.empty() && !request.timeout)
        return fail(ErrorKind::Usage, {}, "'{}' is not a duration, such as 90s or 30 min", timeout);
    return request;
}

bool EvaluateForm::follows() const
{
    return m_scopes.at(m_scope->currentIndex()).savedAfter.has_value();
}

} // namespace cairn::app
