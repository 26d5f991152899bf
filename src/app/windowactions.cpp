// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/windowactions.h"

#include "app/plots/runplot.h"
#include "app/strings.h"
#include "app/views/tableview.h"
#include "ui_mainwindow.h"

#include <QActionGroup>
#include <QLineEdit>
#include <QShortcut>

#include <algorithm>
#include <utility>

namespace cairn::app {
namespace {

template <typename Receiver, typename Command>
void bind(QAction* action, Receiver& receiver, Command command, const char* icon = nullptr)
{
    QObject::connect(action, &QAction::triggered, &receiver, command);
    if (icon)
        action->setIcon(theme::icon(icon));
}

QString unless(bool isMet, const QString& reason)
{
    return isMet ? QString() : reason;
}

QString either(const QString& first, const QString& second)
{
    return first.isEmpty() ? second : first;
}

} // namespace

WindowActions::WindowActions(Ui::MainWindow& ui, Session& session, Commands& commands, Changes& changes,
                             Cleanups& cleanups, QWidget& window)
    : m_ui(ui)
    , m_session(session)
    , m_commands(commands)
    , m_changes(changes)
    , m_cleanups(cleanups)
    , m_window(window)
{
    connectCommands();
    connectChanges();
    connectPages();
    for (const auto signal :
         {&Session::selectionChanged, &Session::pageChanged, &Session::folderChanged, &Session::overlaysChanged})
        connect(&session, signal, this, &WindowActions::update);
    connect(&cleanups.watcher(), &Watcher::changed, this, &WindowActions::update);
    connect(&session.jobs(), &JobRunner::activityChanged, this, [this] {
        if (std::exchange(m_wasChanging, m_session.jobs().isChanging()) != m_session.jobs().isChanging())
            update();
    });
    update();
}

QList<QAction*> WindowActions::pages() const
{
    return {m_ui.overviewAction,      m_ui.chartsAction,      m_ui.reviewAction, m_ui.samplesAction,
            m_ui.configurationAction, m_ui.comparePageAction, m_ui.diskAction};
}

void WindowActions::connectCommands()
{
    bind(m_ui.openAction, m_commands, &Commands::chooseFolder, "open");
    bind(m_ui.openRemoteAction, m_commands, [this] { m_commands.chooseRemoteFolder(m_session.folder()); });
    bind(m_ui.downloadAction, m_changes, [this] { m_changes.downloads().offer(m_session.selected().at(0)->roots()); });
    bind(m_ui.submitValidationAction, m_commands, [this] { m_commands.submitValidation({m_session.folder()}); });
    bind(m_ui.validateAction, m_commands, &Commands::validate, "validate");
    bind(m_ui.validateRunAction, m_commands, &Commands::validateRun);
    bind(m_ui.validateFolderAction, m_commands, &Commands::validateFolder);
    bind(m_ui.copyPathAction, m_commands, &Commands::copyPaths);
    bind(m_ui.showInFolderAction, m_commands, &Commands::showInFileManager);
    bind(m_ui.aboutAction, m_commands, &Commands::showAbout);
    bind(m_ui.refreshAction, m_session, &Session::refresh);
    bind(m_ui.quitAction, m_window, &QWidget::close);
    bind(m_ui.overlayAction, *this, [this] { m_session.toggleOverlay(m_session.currentRunPath()); });
    bind(
        m_ui.compareAction, *this,
        [this] { m_ui.comparePage->compare(Path(m_session.selection().at(0)), Path(m_session.selection().at(1))); },
        "compare");
    bind(m_ui.exportPlotAction, *this, [this] { m_commands.exportPlot(m_ui.runPage->plot()); });
    bind(m_ui.exportTableAction, *this, [this] {
        const std::map<Page, TableView*> tables{{Page::Overview, &m_ui.overviewPage->table()},
                                                {Page::Review, &m_ui.runPage->table()},
                                                {Page::Configuration, &m_ui.configurationPage->table()},
                                                {Page::Compare, &m_ui.comparePage->table()}};
        m_commands.exportTable(tables.at(m_session.page())->rowsModel());
    });
    bind(m_ui.findAction, *this, [this] {
        for (QLineEdit* field : m_ui.browser->findChildren<QLineEdit*>()) {
            if (field->isVisible())
                field->setFocus(Qt::ShortcutFocusReason);
        }
    });
    connect(m_ui.jobsAction, &QAction::toggled, m_ui.jobsPanel, &QWidget::setVisible);
}

void WindowActions::connectChanges()
{
    bind(m_ui.compressAction, m_cleanups, [this] { m_cleanups.compress(m_cleanups.selection()); }, "compress");
    bind(m_ui.restoreAction, m_changes, &Changes::restore, "restore");
    bind(m_ui.stripAction, m_cleanups, [this] { m_cleanups.strip(m_cleanups.selection()); });
    bind(m_ui.archiveAction, m_cleanups, [this] { m_cleanups.archive(m_cleanups.selection()); });
    bind(m_ui.recallAction, m_changes, &Changes::recallSelection);
    bind(m_ui.shrinkAction, m_cleanups,
         [this] { m_cleanups.prune(m_cleanups.currentRun(), OutcomeForm::Way::Shrink); });
    bind(m_ui.duplicatesAction, m_cleanups, [this] { m_cleanups.deduplicate(m_session.folder()); });
    bind(m_ui.evaluateAction, m_evaluations, &Evaluations::open, "evaluate");
    bind(m_ui.evaluationLogAction, m_evaluations, &Evaluations::showLog);
    bind(m_ui.exportAction, m_derivations, &Derivations::exportWeights, "export");
    bind(m_ui.averageAction, m_derivations, &Derivations::average);
    bind(m_ui.incrementAction, m_derivations, &Derivations::makeIncremental);
    bind(m_ui.standAloneAction, m_derivations, &Derivations::makeStandAlone);
    bind(m_ui.registerAction, m_derivations, &Derivations::registerFile);
    bind(m_ui.publishAction, m_derivations, &Derivations::publish);
    bind(m_ui.promoteAction, m_changes, &Changes::promote, "promote");
    bind(m_ui.pinAction, m_changes, &Changes::togglePin);
    bind(m_ui.keepAction, m_changes, &Changes::keepCopy);
    bind(m_ui.noteAction, m_changes, &Changes::editNote);
    bind(m_ui.spareAction, m_changes, &Changes::spareSelectedSeries);
    bind(m_ui.removeAction, m_changes, &Changes::remove);
    bind(m_ui.pruneAction, m_cleanups, [this] { m_cleanups.prune(m_cleanups.currentRun()); }, "prune");
    bind(m_ui.watchAction, m_cleanups, &Cleanups::toggleWatch, "watch");
    bind(m_ui.repairAction, m_changes, &Changes::repair);
    bind(m_ui.trashAction, m_cleanups, [this] { m_cleanups.showTrash(Cleanups::folder(m_session.folder())); });
    bind(m_ui.undoAction, m_changes, &Changes::undo, "undo");
}

void WindowActions::connectPages()
{
    auto* group = new QActionGroup(this);
    for (int page = 0; const char* icon : {"overview", "charts", "run", "samples", "options", "compare", "disk"}) {
        bind(group->addAction(pages().at(page)), *this, [this, page] { m_session.showPage(Page(page)); }, icon);
        ++page;
    }
}

void WindowActions::bar(QAction* action, const QString& reason)
{
    const auto [entry, isNew] = m_obstacles.try_emplace(action, Obstacle{action->toolTip()});
    Obstacle& obstacle = entry->second;
    if (isNew && !action->shortcut().isEmpty()) {
        obstacle.shortcut = new QShortcut(action->shortcut(), &m_window);
        connect(obstacle.shortcut, &QShortcut::activated, this, [this, action] {
            Q_EMIT m_session.noticed({Tone::Plain, action->iconText() + ": " + m_obstacles.at(action).reason});
        });
    }
    obstacle.reason = reason;
    action->setEnabled(reason.isEmpty());
    action->setToolTip(reason.isEmpty() ? obstacle.toolTip : obstacle.toolTip + '\n' + reason);
    if (obstacle.shortcut)
        obstacle.shortcut->setEnabled(!reason.isEmpty());
}

void WindowActions::update()
{
    const QString noRun = unless(m_session.current() != nullptr, tr("Open a folder with runs first."));
    const QString busy =
        either(noRun, unless(!m_session.jobs().isChanging(), tr("Wait for the change that is running.")));
    bar(m_ui.refreshAction, unless(!m_session.folder().empty(), tr("Open a folder first.")));
    for (QAction* action : pages() + QList{m_ui.copyPathAction, m_ui.showInFolderAction, m_ui.overlayAction})
        bar(action, noRun);
    for (QAction* action :
         {m_ui.pruneAction, m_ui.shrinkAction, m_ui.duplicatesAction, m_ui.undoAction, m_ui.trashAction,
          m_ui.repairAction, m_ui.validateFolderAction, m_ui.submitValidationAction, m_ui.evaluateAction})
        bar(action, busy);
    if (!m_session.origin().empty())
        bar(m_ui.showInFolderAction, tr("It is on another machine."));
    m_ui.downloadAction->setVisible(!m_session.origin().empty());
    m_ui.showInFolderAction->setVisible(m_session.origin().empty());
    m_ui.submitValidationAction->setVisible(m_session.hasSlurm());
    bar(m_ui.exportPlotAction,
        either(noRun, unless(m_session.page() == Page::Review, tr("Go to the review of a run first."))));
    const bool hasTable = !std::set{Page::Charts, Page::Samples, Page::Disk}.contains(m_session.page());
    bar(m_ui.exportTableAction, either(noRun, unless(hasTable, tr("This page has no table."))));
    pages().at(int(m_session.page()))->setChecked(true);
    m_ui.overlayAction->setChecked(m_session.overlays().contains(m_session.currentRunPath()));
    updateSelectionActions(busy);

    const Path& watched = m_cleanups.watcher().folder();
    bar(m_ui.watchAction, watched.empty() ? busy : QString());
    m_ui.watchAction->setChecked(!watched.empty());
    m_ui.watchAction->setIconText(watched.empty() ? tr("Watch") : tr("Watching"));
    if (!watched.empty())
        m_ui.watchAction->setToolTip(asToolTip(tr("Stop watching %1").arg(shown(watched.native()))));
}

void WindowActions::updateSelectionActions(const QString& busy)
{
    const auto current = m_session.current();
    const std::vector<const Checkpoint*> selected = m_session.selected();
    const std::size_t archived = current ? current->run.archived.size() : 0;
    const bool hasCheckpoints = current && current->run.checkpoints.size() > archived;
    const bool selectsArchived =
        std::ranges::any_of(selected, [](const Checkpoint* c) { return !c->archived.empty(); });
    const QString absent = either(busy, unless(!selectsArchived, tr("Recall what is archived first.")));
    const bool anyCompressed =
        selected.empty() ? hasCheckpoints && std::ranges::any_of(current->run.checkpoints, &Checkpoint::compressed)
                         : std::ranges::any_of(selected, &Checkpoint::compressed);
    const QString none = unless(hasCheckpoints, tr("This run has no checkpoints."));
    const QString notOne = unless(selected.size() == 1, tr("Select one checkpoint first."));
    bar(m_ui.validateAction, selectsArchived ? busy : either(busy, none));
    bar(m_ui.validateRunAction, either(busy, none));
    for (QAction* action : {m_ui.compressAction, m_ui.stripAction, m_ui.archiveAction, m_ui.averageAction,
                            m_ui.incrementAction, m_ui.standAloneAction})
        bar(action, either(absent, none));
    for (QAction* action : {m_ui.promoteAction, m_ui.exportAction})
        bar(action, either(busy, notOne));
    for (QAction* action :
         {m_ui.noteAction, m_ui.spareAction, m_ui.registerAction, m_ui.publishAction, m_ui.downloadAction})
        bar(action, either(absent, notOne));
    for (QAction* action : {m_ui.pinAction, m_ui.keepAction, m_ui.removeAction})
        bar(action, either(absent, unless(!selected.empty(), tr("Select checkpoints first."))));
    bar(m_ui.recallAction,
        either(busy, unless(selected.empty() ? archived > 0 : selectsArchived, tr("Nothing here is archived."))));
    m_ui.recallAction->setVisible(archived > 0);
    bar(m_ui.compareAction,
        either(absent, unless(selected.size() == 2, tr("Select two checkpoints first, with Ctrl."))));
    bar(m_ui.evaluationLogAction,
        unless(selected.size() == 1 && selected[0]->evaluation, tr("Select one evaluated checkpoint first.")));
    bar(m_ui.restoreAction, either(busy, unless(anyCompressed, tr("Nothing here is compressed."))));
    m_ui.pinAction->setText(!selected.empty() && std::ranges::all_of(selected, &Checkpoint::pinned) ? tr("Unp&in")
                                                                                                    : tr("P&in"));
}

} // namespace cairn::app
