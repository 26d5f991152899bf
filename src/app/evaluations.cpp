// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/evaluations.h"

#include "app/settings.h"
#include "app/strings.h"
#include "app/views/evaluateform.h"
#include "app/views/plandialog.h"

#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QVBoxLayout>

#include <list>

namespace cairn::app {

class Evaluations::Queue {
public:
    /// Waits for the batches that came before.
    Result<Outcome> run(Client& client, const PlanRequest& request, Task& task)
    {
        std::unique_lock lock(m_mutex);
        const auto ticket = m_waiting.insert(m_waiting.end(), &task);
        while (m_waiting.begin() != ticket && task.check()) {
            lock.unlock();
            task.describe("Waiting for an earlier evaluation");
            std::ignore = task.sleep(std::chrono::milliseconds(200));
            lock.lock();
        }
        lock.unlock();
        Result<Outcome> outcome = planAndApply(client, request, task);
        lock.lock();
        m_waiting.erase(ticket);
        return outcome;
    }

private:
    static Result<Outcome> planAndApply(Client& client, const PlanRequest& request, Task& task)
    {
        CAIRN_TRY(task.check());
        const Preview plan = CAIRN_TRY(client.ask(request, task));
        return client.ask(ApplyRequest{plan.id}, task);
    }

    std::mutex m_mutex;
    std::list<const Task*> m_waiting;
};

Evaluations::Evaluations(Session& session, Changes& changes, QWidget* window)
    : m_session(session)
    , m_changes(changes)
    , m_window(window)
    , m_queue(std::make_shared<Queue>())
{
}

void Evaluations::open()
{
    PlanDialog* dialog = m_changes.openPlan(tr("Evaluate with your own command"), tr("Evaluate"), m_session.folder());
    auto* form = new EvaluateForm(m_session, Settings().evaluationCommand(), dialog);
    dialog->addOptions(form);
    disconnect(dialog, &PlanDialog::approved, &m_changes, nullptr);
    connect(dialog, &PlanDialog::approved, this, [this, form](const Preview& plan) {
        EvaluateRequest request = form->request().value();
        Settings().setEvaluationCommand(QString::fromStdString(request.command));
        if (!form->follows()) { // just those that were on show, however long it waits
            request.paths.clear();
            std::ranges::transform(plan.items, std::back_inserter(request.paths), &PlanItem::path);
        }
        start(request, form->follows());
    });
    connect(dialog, &PlanDialog::submissionRequested, form,
            [form] { Settings().setEvaluationCommand(QString::fromStdString(form->request().value().command)); });
    const auto replan = [dialog, form] {
        dialog->setStanding(form->follows());
        dialog->replan([chosen = form->request()](const Consent&) -> Result<Change> { return CAIRN_TRY(chosen); });
    };
    connect(form, &EvaluateForm::changed, dialog, replan);
    replan();
}

void Evaluations::start(const EvaluateRequest& request, bool follows)
{
    const auto work = [this, follows, queue = m_queue, &client = m_session.client(), run = nameOf(request.paths.at(0)),
                       plan = PlanRequest{request, m_session.planSettings()}](Job& job) {
        Result<Outcome> outcome = queue->run(client, plan, job.task);
        // Whatever keeps a round from being planned may be gone by the next.
        while (follows && job.task.check()) {
            if (outcome && !outcome->evaluations.empty())
                job.post([this, round = *outcome] { report(round); });
            job.task.begin(0);
            job.task.describe("Waiting for a new checkpoint of " + run + " to evaluate");
            std::ignore = job.task.sleep(std::chrono::seconds(defaultWatchSeconds));
            outcome = queue->run(client, plan, job.task);
        }
        return outcome;
    };
    m_session.jobs().start(JobKind::Reading, work, [this](const Result<Outcome>& outcome) {
        outcome ? report(*outcome) : m_session.report(outcome.error());
    });
}

void Evaluations::report(const Outcome& outcome)
{
    Message message{outcome.error ? Tone::Plain : Tone::Good,
                    (outcome.error ? tr("Cancelled. ") : QString()) + shown(outcome.summary)};
    for (const Notice& warning : outcome.warnings)
        message.text += ' ' + shown(warning.text);
    const auto failed =
        std::ranges::find_if(outcome.evaluations, [](const Evaluation& one) { return one.error.has_value(); });
    if (failed != outcome.evaluations.end()) {
        message.tone = Tone::Bad;
        message.text += ' ' + shown(nameOf(failed->path) + ": " + failed->error.value_or(Error()).cause);
        if (!failed->log.empty()) {
            message.actionText = tr("Show the Log");
            message.action = [this, first = *failed] { openLog(first.path, first.log); };
        }
    }
    Q_EMIT m_session.noticed(message);
    m_session.reload(outcome.folders);
}

void Evaluations::showLog()
{
    const Checkpoint& checkpoint = *m_session.selected().at(0);
    openLog(checkpoint.path, checkpoint.evaluation.value_or(LastEvaluation()).log);
}

void Evaluations::openLog(const Path& checkpoint, const Path& log)
{
    const auto read = [&client = m_session.client(), log](Job& job) -> Result<QString> {
        constexpr std::size_t longestShown = 64 * KiB;
        std::string end;
        const std::uint64_t size = CAIRN_TRY(client.ask(ContentsRequest{log}, job.task, [&](const Block& block) {
            end.append(block.bytes.data(), block.bytes.size());
            end.erase(0, end.size() - std::min(end.size(), longestShown));
            return Result<>();
        }));
        QStringList lines;
        if (size > end.size())
            lines << tr("This is the end of %1.").arg(shown(log.native()));
        for (std::string_view line : split(end, '\n')) {
            line.remove_suffix(line.ends_with('\r') ? 1 : 0);
            lines << shown(line.substr(line.rfind('\r') + 1)); // a progress bar as it was left
        }
        return lines.join('\n');
    };
    m_session.jobs().start(JobKind::Reading, read, [this, checkpoint](const Result<QString>& text) {
        if (!text)
            return m_session.report(text.error());
        auto* dialog = new QDialog(m_window);
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setWindowTitle(tr("Evaluation of %1").arg(shown(nameOf(checkpoint))));
        auto* view = new QPlainTextEdit(*text);
        view->setObjectName("evaluationLog");
        view->setAccessibleName(dialog->windowTitle());
        view->setPlaceholderText(tr("The command printed nothing."));
        view->setReadOnly(true);
        view->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
        view->moveCursor(QTextCursor::End);
        (new QVBoxLayout(dialog))->addWidget(view);
        dialog->resize(860, 520);
        dialog->show();
    });
}

} // namespace cairn::app
