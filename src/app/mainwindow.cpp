// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/mainwindow.h"

#include "app/strings.h"
#include "app/views/devicechooser.h"
#include "app/views/jobstatus.h"
#include "app/views/problemsbar.h"
#include "app/views/seriesbar.h"
#include "ui_mainwindow.h"

#include <QDragEnterEvent>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>
#include <QToolButton>

namespace cairn::app {
namespace {

QString droppedPath(const QDropEvent& event)
{
    return event.mimeData()->urls().value(0).toLocalFile();
}

} // namespace

MainWindow::MainWindow(Client& client)
    : m_session(client)
    , m_changes(m_session, this)
    , m_commands(m_session, m_changes.slurm(), this)
    , m_poller(m_session)
    , m_preferences(m_session, *this)
    , m_ui(std::make_unique<Ui::MainWindow>())
{
    m_ui->setupUi(this);
    auto* gap = new QWidget(this);
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    m_ui->toolBar->addWidget(gap);
    m_ui->toolBar->addWidget(new DeviceChooser(m_session, this));
    auto* jobs = new QToolButton(this);
    jobs->setDefaultAction(m_ui->jobsAction);
    m_ui->statusBar->addPermanentWidget(new JobStatus(m_session, this), 1);
    m_ui->statusBar->addPermanentWidget(jobs);
    m_ui->browser->setStretchFactor(1, 1);
    m_ui->browser->setSizes({230, 1130});
    m_ui->review->setStretchFactor(0, 1);
    m_ui->review->setSizes({780, 350});

    m_actions.emplace(*m_ui, m_session, m_commands, m_changes, m_cleanups, *this);
    m_preferences.attach(*m_ui->themeMenu, *m_ui->recentMenu);
    connectPages();
    connectMenus();
    showPage();
}

MainWindow::~MainWindow()
{
    // Pages and dialogs hold jobs, so they go before the session does.
    m_session.disconnect();
    m_session.jobs().disconnect();
    m_session.sweep().disconnect();
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete takeCentralWidget();
}

void MainWindow::open(const Path& place)
{
    if (isRemote(place) && place.native() == originOf(place))
        m_commands.chooseRemoteFolder(place / "~");
    else
        m_session.open(place);
}

void MainWindow::connectPages()
{
    m_ui->sidebar->attach(m_session, m_actions->pages());
    m_ui->overviewPage->attach(m_session);
    m_ui->chartsPage->attach(m_session);
    m_ui->runPage->attach(m_session);
    m_ui->samplesPage->attach(m_session, {m_ui->pinAction, m_ui->promoteAction});
    m_ui->configurationPage->attach(m_session);
    m_ui->inspector->attach(m_session);
    m_ui->comparePage->attach(m_session);
    m_ui->diskPage->attach(m_session, m_cleanups);
    m_ui->jobsPanel->attach(m_session, m_changes.slurm());
    m_ui->linkBar->attach(m_session, m_poller);
    connect(&m_changes.slurm(), &SlurmJobs::submitted, this, [this] { m_ui->jobsAction->setChecked(true); });
    for (const auto signal :
         {&Session::scanningChanged, &Session::currentChanged, &Session::folderChanged, &Session::pageChanged})
        connect(&m_session, signal, this, &MainWindow::showPage);
    connect(&m_session, &Session::folderChanged, m_ui->banner, &QWidget::hide);
    connect(&m_session, &Session::noticed, m_ui->banner, &Banner::present);

    connect(m_ui->emptyPage, &EmptyPage::openRequested, m_ui->openAction, &QAction::trigger);
    connect(m_ui->emptyPage, &EmptyPage::remoteRequested, m_ui->openRemoteAction, &QAction::trigger);
    connect(m_ui->emptyPage, &EmptyPage::folderChosen, &m_session, &Session::open);
    connect(m_ui->overviewPage, &OverviewPage::validationRequested, m_ui->validateFolderAction, &QAction::trigger);
    connect(m_ui->overviewPage, &OverviewPage::pruneRequested, this,
            [this] { m_cleanups.prune(Cleanups::folder(m_session.folder())); });
    connect(m_ui->overviewPage, &OverviewPage::exportRequested, m_ui->exportAction, &QAction::trigger);
    connect(m_ui->overviewPage, &OverviewPage::comparisonRequested, m_ui->comparePage, &ComparePage::compare);
    connect(m_ui->runPage, &RunPage::validationRequested, m_ui->validateRunAction, &QAction::trigger);
    connect(m_ui->runPage, &RunPage::pruneRequested, m_ui->pruneAction, &QAction::trigger);
    connect(m_ui->runPage, &RunPage::rankingChosen, &m_changes, &Changes::rank);
    const ProblemsBar* problems = &m_ui->runPage->problems();
    connect(problems, &ProblemsBar::repairRequested, &m_changes, &Changes::repairRun);
    connect(problems, &ProblemsBar::unpinningRequested, &m_changes, &Changes::unpinLost);
    connect(problems, &ProblemsBar::restoringRequested, &m_changes, &Changes::restoreOrphans);
    connect(problems, &ProblemsBar::deletionRequested, &m_changes, &Changes::deleteOrphans);
    connect(&m_ui->runPage->series(), &SeriesBar::markRequested, &m_changes, &Changes::markSeries);
}

void MainWindow::connectMenus()
{
    auto* forCheckpoints = new QMenu(this);
    forCheckpoints->setObjectName("contextMenu");
    forCheckpoints->addActions(m_ui->checkpointMenu->actions());
    forCheckpoints->addSeparator();
    forCheckpoints->addActions({m_ui->pruneAction, m_ui->undoAction, m_ui->copyPathAction, m_ui->showInFolderAction});
    const auto popUpForCheckpoints = [forCheckpoints](const QPoint& position) { forCheckpoints->popup(position); };
    connect(m_ui->runPage, &RunPage::menuRequested, this, popUpForCheckpoints);
    connect(m_ui->samplesPage, &SamplesPage::menuRequested, this, popUpForCheckpoints);

    auto* forRuns = new QMenu(this);
    forRuns->addActions({m_ui->validateRunAction, m_ui->evaluateAction, m_ui->overlayAction, m_ui->pruneAction,
                         m_ui->shrinkAction, m_ui->compressAction, m_ui->archiveAction, m_ui->recallAction,
                         m_ui->watchAction});
    forRuns->addSeparator();
    forRuns->addActions({m_ui->copyPathAction, m_ui->showInFolderAction});
    const auto popUp = [this, forRuns](const QPoint& position) {
        m_session.select({}); // so that the actions take the whole run
        forRuns->popup(position);
    };
    connect(m_ui->sidebar, &RunSidebar::menuRequested, this, popUp);
    connect(m_ui->overviewPage, &OverviewPage::menuRequested, this, popUp);
    connect(m_ui->diskPage, &DiskPage::runMenuRequested, this, popUp);
    connect(m_ui->diskPage, &DiskPage::checkpointMenuRequested, this, popUpForCheckpoints);

    const auto popUpForFolder = [this](const Path& folder, const QPoint& position) {
        popUpFor(Cleanups::folder(folder), position);
    };
    connect(m_ui->sidebar, &RunSidebar::folderMenuRequested, this, popUpForFolder);
    connect(m_ui->diskPage, &DiskPage::folderMenuRequested, this, popUpForFolder);
    connect(
        m_ui->overviewPage, &OverviewPage::runsMenuRequested, this,
        [this](const std::vector<Path>& runs, const QPoint& position) { popUpFor(m_cleanups.runs(runs), position); });
}

void MainWindow::popUpFor(const Target& target, const QPoint& position)
{
    auto* menu = new QMenu(this);
    menu->setObjectName("targetMenu");
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(QString(target.name).replace('&', "&&"))->setEnabled(false);
    menu->addSeparator();
    m_cleanups.fillMenu(*menu, target);
    if (target.kind == Target::Kind::Folder) {
        menu->addSeparator();
        menu->addAction(tr("Show &Where the Space Goes"), this, [this, folder = target.base] {
            m_ui->diskPage->zoomTo(folder);
            m_session.showPage(Page::Disk);
        });
    }
    menu->popup(position);
}

void MainWindow::showPage()
{
    if (!m_session.current())
        m_ui->emptyPage->explain(m_session, m_preferences.settings().recentFolders());
    m_ui->pages->setCurrentIndex(int(m_session.page()));
    m_ui->stage->setCurrentWidget(m_session.current() ? static_cast<QWidget*>(m_ui->browser) : m_ui->emptyPage);
    const Path& folder = m_session.folder();
    const QString name = shown(nameOf(withoutOrigin(folder)));
    const QString place =
        isRemote(folder) ? tr("%1 on %2").arg(name.isEmpty() ? "/" : name, shown(hostOf(folder))) : name;
    setWindowTitle(folder.empty() ? "Cairn" : place + " – Cairn");
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event)
{
    if (!droppedPath(*event).isEmpty()) {
        event->setDropAction(Qt::CopyAction); // never a move, after which a file manager would delete the folder
        event->accept();
    }
}

void MainWindow::dropEvent(QDropEvent* event)
{
    event->setDropAction(Qt::CopyAction);
    event->accept();
    m_session.open(toPath(droppedPath(*event)));
}

void MainWindow::closeEvent(QCloseEvent* event)
{
    m_preferences.saveLayout();
    if (!m_session.jobs().isChanging())
        return;
    QMessageBox question(QMessageBox::Question, tr("A Change Is Running"),
                         tr("If it is stopped now, every checkpoint stays whole, and what is finished can be undone."),
                         QMessageBox::NoButton, this);
    const QPushButton* quit = question.addButton(tr("Stop and Quit"), QMessageBox::DestructiveRole);
    question.setDefaultButton(question.addButton(tr("Keep Working"), QMessageBox::RejectRole));
    question.exec();
    event->setAccepted(question.clickedButton() == quit);
}

} // namespace cairn::app
