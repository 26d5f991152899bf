// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/runsidebar.h"

#include "app/models/runtreemodel.h"
#include "app/session.h"
#include "app/strings.h"
#include "app/views/chartlegend.h"
#include "ui_runsidebar.h"

#include <QGuiApplication>
#include <QMouseEvent>
#include <QToolButton>

namespace cairn::app {

RunSidebar::RunSidebar(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::RunSidebar>())
{
    m_ui->setupUi(this);
    setAttribute(Qt::WA_StyledBackground);
}

RunSidebar::~RunSidebar() = default;

bool RunSidebar::eventFilter(QObject*, QEvent* event)
{
    Sweep& sweep = m_session->sweep();
    if (event->type() == QEvent::Resize)
        QMetaObject::invokeMethod(this, &RunSidebar::fitSizes, Qt::QueuedConnection);
    if (event->type() == QEvent::Leave)
        sweep.highlight({});
    if (event->type() != QEvent::MouseMove && event->type() != QEvent::MouseButtonPress)
        return false;
    const auto* mouse = static_cast<QMouseEvent*>(event);
    const Path run = RunTreeModel::runAt(m_ui->runTree->indexAt(mouse->pos()));
    if (event->type() == QEvent::MouseMove) {
        sweep.highlight(run.empty() ? std::set<Path>() : std::set{run});
        return false;
    }
    m_sweepHasChanged = false;
    if (mouse->button() != Qt::LeftButton || !(mouse->modifiers() & Qt::ControlModifier))
        return false;
    if (!run.empty() && m_session->page() == Page::Charts) {
        sweep.setShown({run}, sweep.choices().hiddenRuns.contains(run));
    } else if (!run.empty()) {
        m_session->toggleOverlay(run);
        m_session->showPage(Page::Review);
    }
    return true;
}

void RunSidebar::click(const QModelIndex& index)
{
    const Path run = RunTreeModel::runAt(index);
    if (run.empty() || m_sweepHasChanged || QGuiApplication::keyboardModifiers().testFlag(Qt::ControlModifier))
        return;
    if (m_session->page() == Page::Charts)
        m_session->showOnly({run});
    else if (!m_session->overlays().empty())
        m_session->setOverlays({});
    if (m_session->page() == Page::Overview)
        m_session->showPage(Page::Review);
}

/// Sizes give way to the check boxes of the charts, and to names that would not fit, except on the disk page.
void RunSidebar::fitSizes()
{
    QString longest;
    for (const auto& [path, run] : m_session->runs()) {
        if (const std::string name = nameOf(path); std::ssize(name) > longest.size())
            longest = shown(name);
    }
    constexpr int iconAndIndent = 48;
    const int room =
        m_ui->runTree->viewport()->width() - iconAndIndent - fontMetrics().horizontalAdvance("88.8 MB") - 12;
    const bool namesFit = fontMetrics().horizontalAdvance(longest) <= room;
    const Page page = m_session->page();
    m_ui->runTree->setColumnHidden(1, page == Page::Charts || (!namesFit && page != Page::Disk));
}

void RunSidebar::connectSweep()
{
    Sweep& sweep = m_session->sweep();
    QWidget* viewport = m_ui->runTree->viewport();
    m_ui->runTree->setMouseTracking(true);
    for (const auto signal : {&Sweep::changed, &Sweep::highlightChanged, &Sweep::inksChanged})
        connect(&sweep, signal, viewport, qOverload<>(&QWidget::update));
    connect(&sweep, &Sweep::changed, this, [this] { m_sweepHasChanged = true; });
    QWidget* training = trainingSwitch(sweep, "sidebarTraining");
    layout()->addWidget(training);
    training->hide();
    connect(m_session, &Session::pageChanged, this, [this, training, viewport] {
        training->setVisible(m_session->page() == Page::Charts || m_session->page() == Page::Review);
        fitSizes();
        viewport->update();
    });
}

void RunSidebar::attach(Session& session, const QList<QAction*>& pages)
{
    m_session = &session;
    for (QAction* page : pages) {
        auto* button = new QToolButton(this);
        button->setDefaultAction(page);
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        button->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
        m_ui->navigation->addWidget(button);
    }
    QTreeView* tree = m_ui->runTree;
    m_model = new RunTreeModel(session, this);
    tree->setModel(m_model);
    tree->viewport()->installEventFilter(this);
    connect(&session, &Session::overlaysChanged, tree->viewport(), qOverload<>(&QWidget::update));
    connect(tree, &QTreeView::clicked, this, &RunSidebar::click);
    connect(tree, &QTreeView::activated, this, &RunSidebar::click);
    connectSweep();
    tree->header()->setStretchLastSection(false);
    tree->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    tree->header()->resizeSection(1, fontMetrics().horizontalAdvance("88.8 MB") + 12);

    connect(m_model, &RunTreeModel::rowsInserted, tree, &QTreeView::expand);
    connect(tree->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this, &session](const QModelIndex& index) {
                if (const Path run = RunTreeModel::runAt(index); session.runs().contains(run))
                    session.showRun(run);
            });
    const auto follow = [this, tree, &session] { tree->setCurrentIndex(m_model->indexOf(session.currentRunPath())); };
    connect(&session, &Session::currentChanged, this, follow);
    connect(tree, &QTreeView::clicked, this, [this, tree, follow](const QModelIndex& index) {
        if (const QModelIndex first = index.siblingAtColumn(0); RunTreeModel::runAt(index).empty()) {
            tree->setAutoScroll(false); // or following would open the folder again
            tree->setExpanded(first, !tree->isExpanded(first));
            follow();
            tree->setAutoScroll(true);
        }
    });
    connect(tree, &QWidget::customContextMenuRequested, this, [this, tree](const QPoint& position) {
        const QModelIndex index = tree->indexAt(position);
        const QPoint place = tree->viewport()->mapToGlobal(position);
        if (!RunTreeModel::runAt(index).empty())
            Q_EMIT menuRequested(place);
        else
            Q_EMIT folderMenuRequested(index.isValid() ? RunTreeModel::folderAt(index) : m_session->folder(), place);
    });
    const auto totals = [this, &session] { showTotals(session); };
    connect(&session, &Session::runsChanged, this, &RunSidebar::fitSizes);
    connect(&session, &Session::runsChanged, this, totals);
    connect(&session, &Session::scanningChanged, this, totals);
}

void RunSidebar::showTotals(const Session& session)
{
    m_ui->folderName->setText(shown(nameOf(session.folder())));
    const QString totals = shown(countOf(session.runs().size(), "run") + " · " + formatBytes(m_model->totalBytes()));
    m_ui->folderTotals->setText(session.isScanning() ? tr("%1 so far").arg(totals) : totals);
}

} // namespace cairn::app
