// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/changes.h"

#include "actions/summary.h"
#include "app/plots/runplot.h"
#include "app/strings.h"
#include "app/views/compressoptions.h"
#include "app/views/plandialog.h"
#include "app/views/pruneoptions.h"

#include <QCheckBox>
#include <QInputDialog>
#include <QLineEdit>

#include <algorithm>

namespace cairn::app {

Changes::Changes(Session& session, QWidget* window)
    : m_session(session)
    , m_workspace(session.workspace())
    , m_window(window)
    , m_watcher(session)
{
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
    auto* dialog = new PlanDialog(m_session.jobs(), title, verb, base, m_window);
    connect(dialog, &PlanDialog::approved, this, &Changes::apply);
    connect(dialog, &PlanDialog::planned, this, [this](const Plan& plan) {
        std::set<Path> doomed;
        for (std::size_t i = 0; plan.operation == Operation::Prune && i < plan.items.size(); ++i) {
            if (isWithin(plan.items[i].path, m_session.currentRunPath()))
                doomed.insert(plan.items[i].path);
        }
        m_session.setDoomed(std::move(doomed));
    });
    connect(dialog, &QDialog::finished, this, [this] { m_session.setDoomed({}); });
    QMetaObject::invokeMethod(dialog, &QDialog::open, Qt::QueuedConnection); // once the caller has added its options
    return dialog;
}

void Changes::compress()
{
    openCompression(describeSelection(), m_session.currentRunPath(), m_session.selectionOrRun());
}

void Changes::compressFolder()
{
    openCompression(shown(nameOf(m_session.folder())), m_session.folder(), {m_session.folder()});
}

void Changes::strip()
{
    openStripping(describeSelection(), m_session.currentRunPath(), m_session.selectionOrRun());
}

void Changes::stripFolder()
{
    openStripping(shown(nameOf(m_session.folder())), m_session.folder(), {m_session.folder()});
}

void Changes::openStripping(const QString& subject, const Path& base, const std::vector<Path>& paths)
{
    PlanDialog* dialog = openPlan(tr("Strip the optimizer state from %1").arg(subject), tr("Strip"), base);
    auto* force = new QCheckBox(tr("Include &protected checkpoints"), dialog);
    dialog->addOptions(force);
    const auto replan = [this, dialog, force, paths] {
        dialog->replan([&workspace = m_workspace, paths, all = force->isChecked(),
                        options = m_session.changeOptions()](const Consent& consent, Task& task) {
            return workspace.planStrip(paths, all, consent.permanent, options, task);
        });
    };
    connect(force, &QCheckBox::toggled, dialog, replan);
    replan();
}

void Changes::openCompression(const QString& subject, const Path& base, const std::vector<Path>& paths)
{
    PlanDialog* dialog = openPlan(tr("Compress %1").arg(subject), tr("Compress"), base);
    auto* form = new CompressOptionsForm(dialog);
    dialog->addOptions(form);
    const auto replan = [this, dialog, form, paths] {
        dialog->replan([&workspace = m_workspace, paths, compress = form->options(),
                        options = m_session.changeOptions()](const Consent&, Task& task) {
            return workspace.planCompress(paths, compress, options, task);
        });
    };
    connect(form, &CompressOptionsForm::changed, dialog, replan);
    connect(dialog, &PlanDialog::planned, form, &CompressOptionsForm::showEstimates);
    replan();
}

void Changes::restore()
{
    std::vector<Path> paths = m_session.selectionOrRun();
    std::erase_if(paths, [run = m_session.current()](const Path& path) { return !run->run.find(path)->compressed; });
    openPlan(tr("Restore %1").arg(describeSelection()), tr("Restore"), m_session.currentRunPath())
        ->replan([&workspace = m_workspace, paths, options = m_session.changeOptions()](const Consent&, Task& task) {
            return workspace.planRestore(paths, options, task);
        });
}

void Changes::promote()
{
    PlanDialog* dialog =
        openPlan(tr("Promote %1 to best").arg(describeSelection()), tr("Promote"), m_session.currentRunPath());
    auto* note = new QLineEdit(dialog);
    note->setObjectName("promotionNote");
    note->setPlaceholderText(tr("Why this one? An optional note for the run's record"));
    note->setAccessibleName(tr("Note"));
    dialog->addOptions(note);
    const auto replan = [this, dialog, note, path = m_session.selection().at(0)] {
        dialog->replan([&workspace = m_workspace, path, text = note->text().toStdString(),
                        options = m_session.changeOptions()](const Consent& consent, Task& task) {
            return workspace.planPromote(path, {false, consent.permanent, text, consent.overrides.contains(Why::Copy)},
                                         options, task);
        });
    };
    connect(note, &QLineEdit::textChanged, dialog, replan);
    replan();
}

void Changes::remove()
{
    openPlan(tr("Remove %1").arg(describeSelection()), tr("Move to Trash"), m_session.currentRunPath())
        ->replan([&workspace = m_workspace, paths = m_session.selection(),
                  options = m_session.changeOptions()](const Consent& consent, Task& task) {
            return workspace.planRemove(paths, {consent.overrides, consent.permanent}, options, task);
        });
}

PruneOptions* Changes::openRules(bool watches)
{
    const Path run = m_session.currentRunPath();
    const Path folder = isWithin(m_session.shownPathOf(run), m_session.folder()) ? m_session.folder() : run;
    PlanDialog* dialog = openPlan({}, watches ? tr("Start Watching") : tr("Move to Trash"), run);
    auto* form = new PruneOptions(m_session.current()->run, m_session.runs().size() > 1,
                                  watches ? PruneOptions::Use::Watch : PruneOptions::Use::Once, dialog);
    auto* preview = new RunPlot(dialog);
    preview->setObjectName("previewPlot");
    preview->attach(m_session, true);
    dialog->addRules(form, preview);
    const auto scope = [=] { return form->appliesToAllRuns() ? folder : run; };
    const auto replan = [this, dialog, form, scope, watches] {
        dialog->setScope((watches ? tr("Keep pruning %1 while it trains") : tr("Prune %1")).arg(shown(nameOf(scope()))),
                         scope());
        dialog->replan([&workspace = m_workspace, path = scope(), chosen = form->options(), watches,
                        options = m_session.changeOptions()](const Consent& consent, Task& task) -> Result<Plan> {
            const WatchOptions all = CAIRN_TRY(chosen);
            RetentionRules rules = watches ? all.roundRules() : all.rules;
            rules.permanent = rules.permanent || consent.permanent;
            rules.confirmsRuns = consent.overrides == std::set{Why::Best, Why::Newest};
            return workspace.planPrune(path, rules, options, task);
        });
    };
    if (watches) {
        dialog->setStanding();
        disconnect(dialog, &PlanDialog::approved, this, nullptr);
        connect(dialog, &PlanDialog::approved, this,
                [this, form, scope] { m_watcher.start(scope(), form->options().value()); });
    }
    connect(form, &PruneOptions::changed, dialog, replan);
    replan();
    return form;
}

void Changes::prune()
{
    openRules(false);
}

void Changes::pruneFolder(bool thins, bool leftovers)
{
    openRules(false)->presetForFolder(thins, leftovers);
}

void Changes::rank(const MetricChoice& choice)
{
    applyAtOnce([&workspace = m_workspace, run = m_session.currentRunPath(), choice](Task& task) {
        return workspace.planRank(run, choice, task);
    });
}

void Changes::markSeries(const Path& member, std::optional<bool> areSaves)
{
    applyAtOnce([&workspace = m_workspace, member, areSaves](Task& task) {
        return workspace.planMark({member}, areSaves, task);
    });
}

void Changes::spareSelectedSeries()
{
    markSeries(m_session.selection().at(0), false);
}

void Changes::toggleWatch()
{
    const bool wasWatching = !m_watcher.folder().empty();
    m_watcher.stop();
    if (!wasWatching)
        openRules(true);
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
        ->replan([&workspace = m_workspace, folder, options = m_session.changeOptions()](const Consent& consent,
                                                                                         Task& task) {
            return workspace.planRepair(folder, consent.permanent, options, task);
        });
}

void Changes::unpinLost()
{
    applyAtOnce(
        [&workspace = m_workspace, pins = m_session.current()->run.lostPins,
         options = m_session.changeOptions()](Task& task) { return workspace.planPin(pins, false, options, task); });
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
        ->replan([&workspace = m_workspace, packs = orphanedPacks(), options = m_session.changeOptions()](
                     const Consent&, Task& task) { return workspace.planRestore(packs, options, task); });
}

void Changes::deleteOrphans()
{
    openPlan(tr("Delete packed data that has lost its checkpoint"), tr("Delete for Good"), m_session.currentRunPath())
        ->replan([&workspace = m_workspace, packs = orphanedPacks()](const Consent&, Task& task) {
            return workspace.planDropOrphans(packs, task);
        });
}

void Changes::undo()
{
    openPlan(tr("Undo the latest change"), tr("Undo"), m_session.folder())
        ->replan([&workspace = m_workspace, folder = m_session.folder(), run = m_session.linkedRun()](
                     const Consent&, Task& task) { return workspace.planUndo(folder, task, run); });
}

void Changes::showTrash()
{
    PlanDialog* dialog =
        openPlan(tr("The trash of %1").arg(shown(nameOf(m_session.folder()))), tr("Empty Trash"), m_session.folder());
    dialog->addItemAction(tr("&Put Back Selected…"),
                          [this](const std::vector<PlanItem>& items) { openPutBack(items); });
    dialog->replan([&workspace = m_workspace, folder = m_session.folder(), run = m_session.linkedRun()](
                       const Consent&, Task& task) { return workspace.planEmptyTrash(folder, task, {}, run); });
}

void Changes::openPutBack(const std::vector<PlanItem>& items)
{
    std::vector<Path> paths(items.size());
    std::ranges::transform(items, paths.begin(),
                           [](const PlanItem& item) { return item.output.empty() ? item.path : item.output; });
    openPlan(tr("Put back from the trash"), tr("Put Back"), m_session.folder())
        ->replan([&workspace = m_workspace, folder = m_session.folder(), paths, run = m_session.linkedRun()](
                     const Consent&, Task& task) { return workspace.planPutBack(folder, paths, task, run); });
}

void Changes::togglePin()
{
    applyAtOnce([&workspace = m_workspace, paths = m_session.selection(), options = m_session.changeOptions(),
                 pinned = !std::ranges::all_of(m_session.selected(), &Checkpoint::pinned)](Task& task) {
        return workspace.planPin(paths, pinned, options, task);
    });
}

void Changes::keepCopy()
{
    openKeep(m_session.selection());
}

void Changes::openKeep(const std::vector<Path>& checkpoints)
{
    openPlan(tr("Keep a copy out of the trainer's reach"), tr("Copy"), checkpoints.at(0).parent_path())
        ->replan([&workspace = m_workspace, checkpoints, options = m_session.changeOptions()](
                     const Consent&, Task& task) { return workspace.planKeep(checkpoints, options, task); });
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
        applyAtOnce([&workspace = m_workspace, path, note = text.trimmed().toStdString()](Task& task) {
            return workspace.planNote(path, note, task);
        });
    });
    dialog->open();
}

void Changes::applyAtOnce(std::function<Result<Plan>(Task&)> planner)
{
    m_session.jobs().start(
        JobKind::Reading, [planner = std::move(planner)](Job& job) { return planner(job.task); },
        [this](const Result<Plan>& plan) { plan ? apply(*plan) : m_session.report(plan.error()); });
}

void Changes::apply(const Plan& plan)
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

Notice Changes::noticeOf(const Plan& plan, const Outcome& outcome)
{
    Notice notice{Tone::Good, shown(summarize(plan, outcome))};
    if (!outcome.items.empty() && !plan.permanent && plan.operation != Operation::Undo
        && !onlyAnnotates(plan.operation)) {
        notice.actionText = tr("Undo the %1…").arg(shown(nounFor(plan.operation)));
        notice.action = [this] { undo(); };
    }
    for (const std::string& warning : outcome.warnings) {
        notice.tone = Tone::Warning;
        notice.text += ' ' + shown(warning);
    }
    if (outcome.error) {
        const bool cancelled = outcome.error->kind == ErrorKind::Cancelled;
        notice.tone = cancelled ? Tone::Plain : Tone::Bad;
        notice.text.prepend(cancelled ? tr("Cancelled. ") : shown(outcome.error->text()) + ". ");
    } else if (plan.operation == Operation::Pin && !plan.notes.empty() && !plan.items.empty()) {
        std::vector<Path> pinned(plan.items.size());
        std::ranges::transform(plan.items, pinned.begin(), &PlanItem::path);
        notice = {Tone::Warning, notice.text + ' ' + shown(plan.notes[0]), tr("Keep a Copy…"),
                  [this, pinned] { openKeep(pinned); }};
    }
    return notice;
}

} // namespace cairn::app
