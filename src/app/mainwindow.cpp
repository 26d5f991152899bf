// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/mainwindow.h"

#include "app/strings.h"
#include "app/views/devicechooser.h"
#include "app/views/jobstatus.h"
#include "ui_mainwindow.h"

#include <QDragEnterEvent>
#include <QFileDialog>
#include <QMessageBox>
#include <QMimeData>
#include <QPushButton>

#include <algorithm>

namespace cairn::app {
namespace {

QString droppedPath(const QDropEvent& event)
{
    return event.mimeData()->urls().value(0).toLocalFile();
}

} // namespace

MainWindow::MainWindow(FileSystem& fs)
    : m_session(fs)
    , m_commands(m_session, this)
    , m_changes(m_session, this)
    , m_ui(std::make_unique<Ui::MainWindow>())
{
    m_ui->setupUi(this);
    auto* gap = new QWidget(this);
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
    m_ui->toolBar->addWidget(gap);
    m_ui->toolBar->addWidget(new DeviceChooser(m_session, this));
    m_ui->statusBar->addPermanentWidget(new JobStatus(m_session, this), 1);
    m_ui->browser->setStretchFactor(1, 1);
    m_ui->browser->setSizes({280, 785, 295});
    connectActions();
    connectPages();
    showPage();
}

MainWindow::~MainWindow()
{
    // Pages and dialogs hold jobs, so they go before the session does.
    m_session.disconnect();
    m_session.jobs().disconnect();
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete takeCentralWidget();
}

void MainWindow::connectActions()
{
    const auto bind = [](QAction* action, auto& receiver, auto command, const char* icon = nullptr) {
        connect(action, &QAction::triggered, &receiver, command);
        if (icon)
            action->setIcon(theme::icon(icon));
    };
    bind(m_ui->validateAction, m_commands, &Commands::validate, "validate");
    bind(m_ui->validateRunAction, m_commands, &Commands::validateRun);
    bind(m_ui->compareAction, m_commands, &Commands::compare, "compare");
    bind(m_ui->copyPathAction, m_commands, &Commands::copyPaths);
    bind(m_ui->compressAction, m_changes, &Changes::compress, "compress");
    bind(m_ui->restoreAction, m_changes, &Changes::restore, "restore");
    bind(m_ui->promoteAction, m_changes, &Changes::promote, "promote");
    bind(m_ui->pinAction, m_changes, &Changes::togglePin);
    bind(m_ui->keepAction, m_changes, &Changes::keepCopy);
    bind(m_ui->noteAction, m_changes, &Changes::editNote);
    bind(m_ui->removeAction, m_changes, &Changes::remove);
    bind(m_ui->pruneAction, m_changes, &Changes::prune, "prune");
    bind(m_ui->watchAction, m_changes, &Changes::toggleWatch, "watch");
    bind(m_ui->repairAction, m_changes, &Changes::repair);
    bind(m_ui->trashAction, m_changes, &Changes::showTrash);
    bind(m_ui->undoAction, m_changes, &Changes::undo, "undo");
    connect(&m_changes.watcher(), &Watcher::changed, this, &MainWindow::updateActions);
    m_ui->openAction->setIcon(theme::icon("open"));
    connect(m_ui->openAction, &QAction::triggered, this, &MainWindow::chooseFolder);
    connect(m_ui->refreshAction, &QAction::triggered, &m_session, &Session::refresh);
    connect(m_ui->quitAction, &QAction::triggered, this, &QWidget::close);
    connect(m_ui->aboutAction, &QAction::triggered, this, &MainWindow::showAbout);
    connect(&m_session, &Session::selectionChanged, this, &MainWindow::updateActions);
    connect(&m_session.jobs(), &JobRunner::activityChanged, this, &MainWindow::updateActions);
}

void MainWindow::connectPages()
{
    m_ui->sidebar->attach(m_session);
    m_ui->runPage->attach(m_session);
    m_ui->inspector->attach(m_session);
    connect(&m_session, &Session::scanningChanged, this, &MainWindow::showPage);
    connect(&m_session, &Session::currentChanged, this, &MainWindow::showPage);
    connect(&m_session, &Session::folderChanged, this, &MainWindow::showPage);
    connect(&m_session, &Session::folderChanged, m_ui->banner, &QWidget::hide);
    connect(&m_session, &Session::noticed, m_ui->banner, &Banner::present);
    connect(m_ui->emptyPage, &EmptyPage::openRequested, m_ui->openAction, &QAction::trigger);
    connect(m_ui->runPage, &RunPage::validationRequested, m_ui->validateRunAction, &QAction::trigger);
    connect(m_ui->runPage, &RunPage::pruneRequested, m_ui->pruneAction, &QAction::trigger);

    auto* menu = new QMenu(this);
    menu->setObjectName("contextMenu");
    menu->addActions(m_ui->checkpointMenu->actions());
    menu->addSeparator();
    menu->addActions({m_ui->pruneAction, m_ui->undoAction, m_ui->copyPathAction});
    connect(m_ui->runPage, &RunPage::menuRequested, menu, [menu](const QPoint& position) { menu->popup(position); });
    connect(m_ui->sidebar, &RunSidebar::menuRequested, menu, [this, menu](const QPoint& position) {
        m_session.select({}); // so that the actions take the whole run
        menu->popup(position);
    });
}

void MainWindow::updateActions()
{
    const auto current = m_session.current();
    const std::vector<const Checkpoint*> selected = m_session.selected();
    const bool hasRun = current && !current->run.checkpoints.empty();
    const bool mayChange = current && !m_session.jobs().isChanging();
    const bool anyCompressed = selected.empty()
                                   ? hasRun && std::ranges::any_of(current->run.checkpoints, &Checkpoint::compressed)
                                   : std::ranges::any_of(selected, &Checkpoint::compressed);
    m_ui->refreshAction->setEnabled(!m_session.folder().empty());
    m_ui->copyPathAction->setEnabled(hasRun);
    m_ui->validateAction->setEnabled(hasRun && mayChange);
    m_ui->validateRunAction->setEnabled(hasRun && mayChange);
    m_ui->compareAction->setEnabled(selected.size() == 2 && mayChange);
    m_ui->compressAction->setEnabled(hasRun && mayChange);
    m_ui->restoreAction->setEnabled(anyCompressed && mayChange);
    m_ui->promoteAction->setEnabled(selected.size() == 1 && mayChange);
    m_ui->noteAction->setEnabled(selected.size() == 1 && mayChange);
    for (QAction* action : {m_ui->pinAction, m_ui->keepAction, m_ui->removeAction})
        action->setEnabled(!selected.empty() && mayChange);
    const Path& watched = m_changes.watcher().folder();
    m_ui->watchAction->setEnabled(mayChange || !watched.empty());
    m_ui->watchAction->setChecked(!watched.empty());
    m_ui->watchAction->setIconText(watched.empty() ? tr("Watch") : tr("Watching"));
    m_ui->watchAction->setToolTip(asToolTip(watched.empty() ? tr("Keep pruning a run while it trains")
                                                            : tr("Stop watching %1").arg(shown(watched.native()))));
    m_ui->pinAction->setText(!selected.empty() && std::ranges::all_of(selected, &Checkpoint::pinned) ? tr("Unp&in")
                                                                                                     : tr("P&in"));
    for (QAction* action : {m_ui->pruneAction, m_ui->undoAction, m_ui->trashAction, m_ui->repairAction})
        action->setEnabled(mayChange);
}

void MainWindow::showPage()
{
    m_ui->emptyPage->explain(m_session);
    m_ui->pages->setCurrentWidget(m_session.current() ? static_cast<QWidget*>(m_ui->browser) : m_ui->emptyPage);
    setWindowTitle(m_session.folder().empty() ? "Cairn" : shown(nameOf(m_session.folder())) + " – Cairn");
    updateActions();
}

void MainWindow::chooseFolder()
{
    auto* dialog = new QFileDialog(this, tr("Open a Folder of Runs"), QFile::decodeName(m_session.folder().c_str()));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    connect(dialog, &QFileDialog::fileSelected, this,
            [this](const QString& folder) { m_session.open(toPath(folder)); });
    dialog->open();
}

void MainWindow::showAbout()
{
    QMessageBox::about(
        this, tr("About Cairn"),
        tr("<h3>Cairn %1</h3><p>A browser and manager for machine-learning checkpoints.</p>"
           "<p>Free software under the GNU General Public License, version 3 or later, with no warranty.</p>")
            .arg(CAIRN_VERSION));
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
