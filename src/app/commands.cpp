// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/commands.h"

#include "actions/summary.h"
#include "app/strings.h"
#include "app/views/comparedialog.h"
#include "app/views/compressoptions.h"
#include "app/views/plandialog.h"
#include "app/views/pruneoptions.h"

#include <QClipboard>
#include <QGuiApplication>

#include <algorithm>

namespace cairn::app {
namespace {

Notice noticeOf(const std::vector<Validation>& results)
{
    if (results.empty())
        return {};
    const Validation& worst = *std::ranges::max_element(results, {}, &Validation::verdict);
    const QString lead =
        Commands::tr("Validated %1 on %2").arg(shown(countOf(results.size(), "checkpoint")), shown(worst.device));
    const auto troubled = std::ssize(results) - std::ranges::count(results, Verdict::Ok, &Validation::verdict);
    if (troubled == 0)
        return {Tone::Good, Commands::tr("%1: no damage, and every weight is finite.").arg(lead)};
    return {
        worst.verdict == Verdict::Corrupt ? Tone::Bad : Tone::Warning,
        Commands::tr("%1: %2 to look at. In %3, %4.")
            .arg(lead, QString::number(troubled), shown(nameOf(worst.path)), shown(gravestMessage(worst.findings)))};
}

Notice noticeOf(const Plan& plan, const Outcome& outcome)
{
    const bool undoable = !outcome.items.empty() && !plan.permanent && plan.operation != Operation::Undo
                          && plan.operation != Operation::Pin && plan.operation != Operation::Unpin;
    const QString summary = shown(summarize(plan, outcome));
    if (!outcome.error)
        return {Tone::Good,
                plan.operation == Operation::Pin && !plan.notes.empty() ? summary + ' ' + shown(plan.notes[0])
                                                                        : summary,
                undoable};
    if (outcome.error->kind == ErrorKind::Cancelled)
        return {Tone::Plain, Commands::tr("Cancelled. %1").arg(summary), undoable};
    return {Tone::Bad, shown(outcome.error->text()) + ". " + summary, undoable};
}

} // namespace

Commands::Commands(Session& session, QWidget* window)
    : m_session(session)
    , m_workspace(session.workspace())
    , m_window(window)
    , m_comparison(session.jobs())
{
}

std::vector<Path> Commands::selectionOrRun() const
{
    std::vector<Path> paths = m_session.selection();
    if (paths.empty()) { // not the run's folder, which may hold other runs
        for (const Checkpoint& checkpoint : m_session.current()->run.checkpoints)
            paths.push_back(checkpoint.path);
    }
    return paths;
}

QString Commands::describeSelection() const
{
    const std::vector<Path>& selection = m_session.selection();
    if (selection.size() > 1)
        return shown(countOf(selection.size(), "checkpoint"));
    return shown(nameOf(selection.empty() ? m_session.currentRunPath() : selection[0]));
}

ChangeOptions Commands::changeOptions() const
{
    return {defaultSettleSeconds, m_session.device()};
}

void Commands::validate()
{
    runValidation(selectionOrRun());
}

void Commands::validateRun()
{
    m_session.select({});
    validate();
}

void Commands::runValidation(const std::vector<Path>& paths)
{
    m_session.jobs().start(
        JobKind::Reading,
        [&session = m_session, paths, device = m_session.device()](Job& job) {
            return session.workspace().validate(paths, {device}, job.task, [&](const Validation& validation) {
                job.post([&session, validation] { session.record(validation); });
            });
        },
        [this](const Result<std::vector<Validation>>& results) {
            if (results)
                Q_EMIT m_session.noticed(noticeOf(*results));
            else
                m_session.report(results.error());
        });
}

void Commands::compare()
{
    m_comparison.start(
        JobKind::Reading,
        [&workspace = m_workspace, paths = m_session.selection(), device = m_session.device()](Job& job) {
            return workspace.compare(paths.at(0), paths.at(1), device, job.task);
        },
        [this](Result<Comparison> comparison) {
            if (comparison)
                (new CompareDialog(std::make_shared<Comparison>(std::move(*comparison)), m_window))->show();
            else
                m_session.report(comparison.error());
        });
}

PlanDialog* Commands::openPlan(const QString& title, const QString& verb, const Path& base)
{
    auto* dialog = new PlanDialog(m_session.jobs(), title, verb, base, m_window);
    connect(dialog, &PlanDialog::approved, this, &Commands::apply);
    QMetaObject::invokeMethod(dialog, &QDialog::open, Qt::QueuedConnection); // once the caller has added its options
    return dialog;
}

void Commands::compress()
{
    PlanDialog* dialog =
        openPlan(tr("Compress %1").arg(describeSelection()), tr("Compress"), m_session.currentRunPath());
    auto* form = new CompressOptionsForm(dialog);
    dialog->addOptions(form);
    const auto replan = [this, dialog, form, paths = selectionOrRun()] {
        dialog->replan([&workspace = m_workspace, paths, compress = form->options(), options = changeOptions()](
                           Task& task) { return workspace.planCompress(paths, compress, options, task); });
    };
    connect(form, &CompressOptionsForm::changed, dialog, replan);
    replan();
}

void Commands::restore()
{
    std::vector<Path> paths = selectionOrRun();
    std::erase_if(paths, [run = m_session.current()](const Path& path) { return !run->run.find(path)->compressed; });
    openPlan(tr("Restore %1").arg(describeSelection()), tr("Restore"), m_session.currentRunPath())
        ->replan([&workspace = m_workspace, paths, options = changeOptions()](Task& task) {
            return workspace.planRestore(paths, options, task);
        });
}

void Commands::promote()
{
    openPlan(tr("Promote %1 to best").arg(describeSelection()), tr("Promote"), m_session.currentRunPath())
        ->replan([&workspace = m_workspace, path = m_session.selection().at(0), options = changeOptions()](Task& task) {
            return workspace.planPromote(path, false, options, task);
        });
}

void Commands::prune()
{
    const Path run = m_session.currentRunPath();
    const Path folder = isWithin(run, m_session.folder()) && run != m_session.folder() ? m_session.folder() : run;
    PlanDialog* dialog = openPlan(tr("Prune %1").arg(shown(nameOf(run))), tr("Move to Trash"), run);
    auto* form = new PruneOptions(m_session.current()->run, m_session.runs().size() > 1, dialog);
    dialog->addOptions(form);
    const auto replan = [this, dialog, form, run, folder] {
        const Path scope = form->appliesToAllRuns() ? folder : run;
        RetentionRules rules = form->rules();
        rules.nestedRuns = form->appliesToAllRuns();
        dialog->setScope(tr("Prune %1").arg(shown(nameOf(scope))), scope);
        dialog->replan([&workspace = m_workspace, scope, rules, options = changeOptions()](Task& task) {
            return workspace.planPrune(scope, rules, options, task);
        });
    };
    connect(form, &PruneOptions::changed, dialog, replan);
    replan();
}

void Commands::undo()
{
    openPlan(tr("Undo the latest change"), tr("Undo"), m_session.folder())
        ->replan([&workspace = m_workspace, folder = m_session.folder()](Task& task) {
            return workspace.planUndo(folder, task);
        });
}

void Commands::emptyTrash()
{
    openPlan(tr("Empty the trash"), tr("Empty Trash"), m_session.folder())
        ->replan([&workspace = m_workspace, folder = m_session.folder()](Task& task) {
            return workspace.planEmptyTrash(folder, task);
        });
}

void Commands::togglePin()
{
    m_session.jobs().start(
        JobKind::Reading,
        [&workspace = m_workspace, paths = m_session.selection(),
         pinned = !std::ranges::all_of(m_session.selected(), &Checkpoint::pinned)](Job& job) {
            return workspace.planPin(paths, pinned, job.task);
        },
        [this](const Result<Plan>& plan) {
            if (plan)
                apply(*plan);
            else
                m_session.report(plan.error());
        });
}

void Commands::apply(const Plan& plan)
{
    const auto shared = std::make_shared<const Plan>(plan);
    m_session.jobs().start(
        JobKind::Change, [&workspace = m_workspace, shared](Job& job) { return workspace.apply(*shared, job.task); },
        [this, shared](const Outcome& outcome) {
            Q_EMIT m_session.noticed(noticeOf(*shared, outcome));
            std::vector<Path> runs;
            for (const RunChange& change : shared->changes)
                runs.push_back(change.run);
            m_session.reload(runs);
        });
}

void Commands::copyPaths()
{
    QStringList lines;
    for (const Path& path :
         m_session.selection().empty() ? std::vector{m_session.currentRunPath()} : m_session.selection())
        lines << QFile::decodeName(path.c_str());
    QGuiApplication::clipboard()->setText(lines.join('\n'));
}

} // namespace cairn::app
