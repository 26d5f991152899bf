// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/changes.h"

#include "app/strings.h"
#include "app/views/plandialog.h"
#include "app/views/promoteform.h"

#include <QInputDialog>

#include <algorithm>

namespace cairn::app {

Changes::Changes(Session& session, QWidget* window)
    : m_session(session)

    , m_window(window)
{
    connect(&session, &Session::selectionChanged, this, &Changes::goOnAfterRecall, Qt::QueuedConnection);
}

QString Changes::describeSelection() const
{
    const std::vector<Path>& selection = m_session.selection();
    if (selection.size() > 1)
        return shown(countOf(selection.size(), "checkpoint"));
    return shown(nameOf(selection.empty() ? m_session.currentRunPath() : selection[0]));
}

PlanDialog* Changes::openPlan(const QString& title, const QString& verb, const Path& base)
{
    auto* dialog = new PlanDialog(m_session, title, verb, base, m_window);
    connect(dialog, &PlanDialog::approved, this, &Changes::apply);
    connect(dialog, &PlanDialog::submissionRequested, &m_slurm, &SlurmJobs::offerPlan);
    connect(dialog, &PlanDialog::planned, this, [this](const Preview& plan) {
        std::set<Path> doomed;
        const bool thinsOut = plan.operation == Operation::Prune || plan.operation == Operation::Shrink
                              || plan.operation == Operation::Archive;
        for (std::size_t i = 0; thinsOut && i < plan.items.size(); ++i)
            doomed.insert(plan.items[i].path);
        m_session.setDoomed(std::move(doomed));
    });
    connect(dialog, &QDialog::finished, this, [this] { m_session.setDoomed({}); });
    QMetaObject::invokeMethod(dialog, &QDialog::open, Qt::QueuedConnection); // once the caller has added its options
    return dialog;
}

void Changes::restore()
{
    std::vector<Path> paths = m_session.selectionOrRun();
    std::erase_if(paths, [run = m_session.current()](const Path& path) { return !run->run.find(path)->compressed; });
    openPlan(tr("Restore %1").arg(describeSelection()), tr("Restore"), m_session.currentRunPath())
        ->replan(RestoreRequest{paths});
}

PlanDialog* Changes::recall(const QString& subject, const Path& base, const std::vector<Path>& paths)
{
    PlanDialog* dialog = openPlan(tr("Recall %1").arg(subject), tr("Recall"), base);
    dialog->addTicks(paths);
    dialog->replan([paths](const Consent& consent) { return RecallRequest{.paths = paths, .scope = consent.scope}; });
    return dialog;
}

void Changes::recallSelection()
{
    std::vector<Path> paths;
    for (const Checkpoint& archived : m_session.current()->run.archived) {
        if (m_session.selection().empty() || std::ranges::count(m_session.selection(), archived.path) > 0)
            paths.push_back(archived.path);
    }
    recall(describeSelection(), m_session.currentRunPath(), paths);
}

bool Changes::recallsFirst(std::function<void()> next)
{
    const Checkpoint& checkpoint = *m_session.selected().at(0);
    if (checkpoint.archived.empty())
        return false;
    const PlanDialog* dialog = recall(tr("%1 first, since it is archived").arg(describeSelection()),
                                      m_session.currentRunPath(), {checkpoint.path});
    connect(dialog, &PlanDialog::approved, this,
            [this, path = checkpoint.path, next = std::move(next)] { m_afterRecall = {path, next}; });
    return true;
}

void Changes::goOnAfterRecall()
{
    if (m_session.selection() != std::vector{m_afterRecall.checkpoint})
        m_afterRecall = {};
    else if (m_session.selected()[0]->archived.empty())
        std::exchange(m_afterRecall, {}).next();
}

void Changes::promote()
{
    if (recallsFirst([this] { promote(); }))
        return;
    PlanDialog* dialog =
        openPlan(tr("Promote %1 to best").arg(describeSelection()), tr("Promote"), m_session.currentRunPath());
    auto* form = new PromoteForm(m_session.current()->run, *m_session.selected().at(0), dialog);
    dialog->addOptions(form);
    const auto replan = [dialog, form] {
        dialog->replan([chosen = form->request()](const Consent& consent) {
            PromoteRequest request = chosen;
            request.permanent = consent.permanent;
            request.givesUpOnlyCopy = consent.overrides.contains(Why::Copy);
            return request;
        });
    };
    connect(form, &PromoteForm::changed, dialog, replan);
    replan();
}

void Changes::remove()
{
    openPlan(tr("Remove %1").arg(describeSelection()), tr("Move to Trash"), m_session.currentRunPath())
        ->replan([paths = m_session.selection()](const Consent& consent) {
            return RemoveRequest{paths, consent.overrides, consent.permanent};
        });
}

void Changes::rank(const MetricChoice& choice)
{
    applyAtOnce(RankRequest{m_session.currentRunPath(), choice});
}

void Changes::markSeries(const Path& member, std::optional<bool> areSaves)
{
    applyAtOnce(MarkRequest{{member}, areSaves});
}

void Changes::spareSelectedSeries()
{
    markSeries(m_session.selection().at(0), false);
}

void Changes::repair()
{
    openRepair(m_session.folder());
}

void Changes::repairRun()
{
    openRepair(m_session.currentRunPath());
}

void Changes::openRepair(const Path& folder)
{
    openPlan(tr("Repair %1").arg(shown(nameOf(folder))), tr("Repair"), folder)
        ->replan([folder](const Consent& consent) { return RepairRequest{folder, consent.permanent}; });
}

void Changes::unpinLost()
{
    applyAtOnce(PinRequest{.checkpoints = m_session.current()->run.lostPins, .pinned = false});
}

std::vector<Path> Changes::orphanedPacks() const
{
    const Run& run = m_session.current()->run;
    std::vector<Path> packs(run.orphans.size());
    std::ranges::transform(run.orphans, packs.begin(), [&](const Orphan& orphan) { return run.knownAs(orphan.pack); });
    return packs;
}

void Changes::restoreOrphans()
{
    openPlan(tr("Restore from packed data"), tr("Restore"), m_session.currentRunPath())
        ->replan(RestoreRequest{orphanedPacks()});
}

void Changes::deleteOrphans()
{
    openPlan(tr("Delete packed data that has lost its checkpoint"), tr("Delete for Good"), m_session.currentRunPath())
        ->replan(DropOrphansRequest{orphanedPacks()});
}

void Changes::undo()
{
    openPlan(tr("Undo the latest change"), tr("Undo"), m_session.folder())
        ->replan(UndoRequest{m_session.folder(), m_session.linkedRun()});
}

void Changes::putBack(const std::vector<PlanItem>& items)
{
    std::vector<Path> paths(items.size());
    std::ranges::transform(items, paths.begin(),
                           [](const PlanItem& item) { return item.output.empty() ? item.path : item.output; });
    openPlan(tr("Put back from the trash"), tr("Put Back"), m_session.folder())
        ->replan(PutBackRequest{m_session.folder(), paths, m_session.linkedRun()});
}

void Changes::togglePin()
{
    const bool allArePinned = std::ranges::all_of(m_session.selected(), &Checkpoint::pinned);
    applyAtOnce(PinRequest{.checkpoints = m_session.selection(), .pinned = !allArePinned});
}

void Changes::keepCopy()
{
    openKeep(m_session.selection());
}

void Changes::openKeep(const std::vector<Path>& checkpoints)
{
    openPlan(tr("Keep a copy out of the trainer's reach"), tr("Copy"), checkpoints.at(0).parent_path())
        ->replan(KeepRequest{checkpoints});
}

void Changes::editNote()
{
    const Checkpoint& checkpoint = *m_session.selected().at(0);
    auto* dialog = new QInputDialog(m_window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(tr("Note"));
    dialog->setLabelText(tr("<p>Note on <b>%1</b></p>").arg(describeSelection().toHtmlEscaped()));
    dialog->setTextValue(QString::fromStdString(checkpoint.note));
    dialog->setOkButtonText(tr("Save"));
    dialog->resize(480, 0);
    connect(dialog, &QInputDialog::textValueSelected, this, [this, path = checkpoint.path](const QString& text) {
        applyAtOnce(NoteRequest{path, text.trimmed().toStdString()});
    });
    dialog->open();
}

void Changes::applyAtOnce(Change change)
{
    const PlanRequest request{std::move(change), m_session.planSettings()};
    m_session.jobs().start(
        JobKind::Reading, [&client = m_session.client(), request](Job& job) { return client.ask(request, job.task); },
        [this](const Result<Preview>& plan) { plan ? apply(*plan) : m_session.report(plan.error()); });
}

void Changes::apply(const Preview& plan)
{
    const auto shared = std::make_shared<const Preview>(plan);
    m_session.jobs().start(
        JobKind::Change,
        [&client = m_session.client(), id = plan.id](Job& job) { return client.ask(ApplyRequest{id}, job.task); },
        [this, shared](const Result<Outcome>& outcome) {
            if (!outcome || outcome->error)
                m_afterRecall = {};
            if (!outcome)
                return m_session.report(outcome.error());
            Q_EMIT m_session.noticed(noticeOf(*shared, *outcome));
            m_session.reload(outcome->folders);
        });
}

Message Changes::noticeOf(const Preview& plan, const Outcome& outcome)
{
    Message notice{Tone::Good, shown(outcome.summary)};
    if (!outcome.items.empty() && !plan.permanent && plan.operation != Operation::Archive
        && plan.operation != Operation::Undo && !onlyAnnotates(plan.operation)) {
        notice.actionText = tr("Undo the %1…").arg(shown(nounFor(plan.operation)));
        notice.action = [this] { undo(); };
    }
    const bool makesModel = plan.operation == Operation::Export || plan.operation == Operation::Promote
                            || plan.operation == Operation::Average;
    if (makesModel && !outcome.error && !plan.items.empty() && isRemote(plan.items[0].path)) {
        const PlanItem& item = plan.items[0];
        Path model = plan.operation == Operation::Export ? item.path.parent_path() : item.path;
        if (plan.operation == Operation::Promote)
            model = item.output;
        notice.actionText = tr("Download…");
        notice.action = [this, model] { m_downloads.offer({model}); };
    }
    for (const Notice& warning : outcome.warnings) {
        notice.tone = Tone::Warning;
        notice.text += ' ' + shown(warning.text);
    }
    const auto liveTrainer = std::ranges::find(plan.notes, NoticeCode::TrainerIsLive, &Notice::code);
    if (outcome.error) {
        const bool cancelled = outcome.error->kind == ErrorKind::Cancelled;
        notice.tone = cancelled ? Tone::Plain : Tone::Bad;
        notice.text.prepend(cancelled ? tr("Cancelled. ") : shown(outcome.error->text()) + ". ");
    } else if (plan.operation == Operation::Pin && liveTrainer != plan.notes.end() && !plan.items.empty()) {
        std::vector<Path> pinned(plan.items.size());
        std::ranges::transform(plan.items, pinned.begin(), &PlanItem::path);
        notice = {Tone::Warning, notice.text + ' ' + shown(liveTrainer->text), tr("Keep a Copy…"),
                  [this, pinned] { openKeep(pinned); }};
    }
    return notice;
}

} // namespace cairn::app
