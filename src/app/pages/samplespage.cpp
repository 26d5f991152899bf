// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/samplespage.h"

#include "app/strings.h"
#include "app/views/elidedlabel.h"
#include "app/views/parts.h"

#include <QAction>
#include <QCheckBox>
#include <QCoreApplication>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPushButton>
#include <QScrollBar>
#include <QSlider>
#include <QStackedLayout>

namespace cairn::app {
namespace {

/// -1 if there is none.
template <typename Value>
int columnWith(const SampleGrid& grid, Value SampleGrid::Moment::* field, const Value& value)
{
    const auto found = std::ranges::find(grid.moments, value, field);
    return value == Value() || found == grid.moments.end() ? -1 : int(found - grid.moments.begin());
}

QPushButton* buttonFor(QAction* action)
{
    QPushButton* button = smallButton(qPrintable(action->objectName() + "Button"), {}, {});
    button->setFocusPolicy(Qt::TabFocus); // the arrows stay with the samples
    const auto follow = [button, action] {
        button->setText(action->iconText());
        button->setToolTip(action->toolTip());
        button->setEnabled(action->isEnabled());
    };
    QObject::connect(action, &QAction::changed, button, follow);
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    follow();
    return button;
}

} // namespace

SamplesPage::SamplesPage(QWidget* parent)
    : QWidget(parent)
    , m_model(new SampleModel(this))
    , m_title(new ElidedLabel)
    , m_problem(plainLabel("note"))
    , m_search(searchField("sampleSearch", tr("Search tags")))
    , m_unsaved(new QCheckBox(tr("Unsaved steps")))
    , m_size(new QSlider(Qt::Horizontal))
    , m_view(
          smallButton("viewSample", tr("Enlarge"), tr("Between the grid and one sample at full size (Enter, Escape)")))
    , m_sideBySide(smallButton("sideBySide", tr("Side by Side"),
                               tr("Hold one sample on the left, and move the other with the arrows (S)")))
{
    m_title->setProperty("role", "title");
    m_problem->setWordWrap(true);
    theme::setTone(m_problem, Tone::Warning);
    m_unsaved->setObjectName("unsavedSteps");
    m_unsaved->setToolTip(tr("Also show the steps at which no checkpoint was saved"));
    m_size->setObjectName("sampleSize");
    m_size->setAccessibleName(tr("Size of the samples"));
    m_size->setToolTip(tr("Size of the samples (+ and -)"));
    m_size->setRange(80, 512);
    m_size->setSingleStep(32);
    m_size->setValue(160);
    m_size->setFixedWidth(80);
    m_search->setMaximumWidth(160);
}

void SamplesPage::makeLayout(const QList<QAction*>& actions)
{
    m_table = new SampleTable(*m_model, *m_store);
    m_table->setCellSize(m_size->value());
    m_table->setContextMenuPolicy(Qt::CustomContextMenu);
    m_heldPane = new SamplePane(*m_store, m_zoom, "heldSample");
    m_currentPane = new SamplePane(*m_store, m_zoom, "currentSample");
    m_viewer = new QWidget;
    m_viewer->setObjectName("sampleViewer");
    m_viewer->setAccessibleName(tr("Samples at full size"));
    m_viewer->setFocusPolicy(Qt::StrongFocus);
    m_viewer->setLayout(rowOf({m_heldPane, m_currentPane}));
    m_stack = new QStackedLayout;
    auto* stage = new QWidget;
    stage->setLayout(m_stack);
    m_stack->addWidget(m_table);
    m_stack->addWidget(m_viewer);
    QHBoxLayout* tools = rowOf({m_title, m_search, m_unsaved, m_size, m_view, m_sideBySide});
    tools->setStretch(0, 1);
    for (QAction* action : actions)
        tools->addWidget(buttonFor(action));
    QVBoxLayout* layout = pageLayout(this);
    layout->addLayout(tools);
    layout->addWidget(m_problem);
    layout->addWidget(cardAround(rowOf({stage}), {4, 4, 4, 4}), 1);
    m_problem->hide();
}

void SamplesPage::attach(Session& session, const QList<QAction*>& actions)
{
    m_session = &session;
    m_finding.emplace(session.jobs());
    m_arranging.emplace(session.jobs());
    m_store = new SampleStore(session);
    m_store->setParent(this);
    makeLayout(actions);
    m_table->installEventFilter(this);
    m_viewer->installEventFilter(this);
    connect(&session, &Session::currentChanged, this, &SamplesPage::reload);
    connect(m_search, &QLineEdit::textChanged, this, &SamplesPage::rebuild);
    connect(m_unsaved, &QCheckBox::toggled, this, &SamplesPage::rebuild);
    connect(m_size, &QSlider::valueChanged, m_table, &SampleTable::setCellSize);
    connect(m_table->selectionModel(), &QItemSelectionModel::currentChanged, this, &SamplesPage::followCell);
    connect(m_table, &QTableView::doubleClicked, this, &SamplesPage::activate);
    connect(m_table, &QWidget::customContextMenuRequested, this,
            [this](const QPoint& position) { Q_EMIT menuRequested(m_table->viewport()->mapToGlobal(position)); });
    connect(m_view, &QPushButton::clicked, this, [this] { setViewing(m_viewer->isHidden()); });
    connect(m_sideBySide, &QPushButton::clicked, this, &SamplesPage::toggleSideBySide);
    for (const SamplePane* pane : {m_heldPane, m_currentPane})
        connect(pane, &SamplePane::zoomed, m_viewer, qOverload<>(&QWidget::update));
}

void SamplesPage::showEvent(QShowEvent*)
{
    reload();
    m_stack->currentWidget()->setFocus();
}

void SamplesPage::reload()
{
    const Path run = m_session->currentRunPath();
    if (!isVisible() || run.empty())
        return;
    const bool isAnother = std::exchange(m_listedRun, run) != run;
    if (isAnother) {
        m_finding->abandon();
        m_arranging->abandon();
        m_list = std::make_shared<SampleList>();
        m_title->setText(shownRun(nameOf(m_session->shownPathOf(run))));
        present(std::make_shared<SampleGrid>());
    }
    m_isStale = m_finding->isRunning();
    if (m_isStale)
        return;
    m_finding->start(
        isAnother ? JobKind::Reading : JobKind::Background,
        [&client = m_session->client(), run](Job& job) {
            Result<SampleList> list = client.ask(SamplesRequest{run}, job.task);
            return std::make_shared<const SampleList>(list ? std::move(*list) : SampleList{.problems = {list.error()}});
        },
        [this](std::shared_ptr<const SampleList> list) {
            m_session->jobs().discard(std::exchange(m_list, std::move(list)));
            m_problem->setVisible(!m_list->problems.empty());
            if (!m_list->problems.empty())
                m_problem->setText(shown(nameOf(m_list->problems[0].path) + ": " + m_list->problems[0].cause));
            rebuild();
            m_finding->abandon(); // it has delivered, though it has not ended
            if (m_isStale)
                reload();
        });
}

void SamplesPage::rebuild()
{
    if (!m_session->current())
        return;
    m_arranging->start(
        JobKind::Background,
        [current = m_session->current(), list = m_list, search = m_search->text(),
         onlySaved = !m_unsaved->isChecked()](Job&) {
            return std::make_shared<const SampleGrid>(makeSampleGrid(current->run, *list, search, onlySaved));
        },
        [this](std::shared_ptr<const SampleGrid> grid) { present(std::move(grid)); });
}

/// The same cell stays current, and nothing scrolls, unless another checkpoint has been selected elsewhere.
void SamplesPage::present(std::shared_ptr<const SampleGrid> grid)
{
    const QModelIndex cell = m_table->currentIndex();
    const QPoint scroll(m_table->horizontalScrollBar()->value(), m_table->verticalScrollBar()->value());
    const QString tag = m_model->grid().tags.value(cell.row());
    const QString moment = cell.isValid() ? m_model->grid().moments[cell.column()].name : QString();
    const int same = columnWith(*grid, &SampleGrid::Moment::name, moment);
    const std::vector<Path>& selection = m_session->selection();
    const int selected = columnWith(*grid, &SampleGrid::Moment::checkpoint, selection.empty() ? Path() : selection[0]);
    const int column = selected < 0 ? same : selected;
    const int row = std::max(int(grid->tags.indexOf(tag)), 0);
    m_unsaved->setVisible(grid->hasSavedSteps && grid->unsavedSteps > 0);
    m_unsaved->setText(tr("Unsaved steps (%1)").arg(grid->unsavedSteps));
    for (QWidget* button : {m_view, m_sideBySide})
        button->setEnabled(!grid->samples.empty());
    m_session->jobs().discard(m_model->setGrid(std::move(grid)));
    m_table->doItemsLayout();
    m_table->setCurrentIndex(m_model->index(row, column));
    if (column == same) {
        m_table->horizontalScrollBar()->setValue(scroll.x());
        m_table->verticalScrollBar()->setValue(scroll.y());
    }
    if (!m_table->currentIndex().isValid() && !m_viewer->isHidden())
        setViewing(false);
}

void SamplesPage::followCell()
{
    const QModelIndex cell = m_table->currentIndex();
    if (cell.isValid() && isVisible())
        m_session->select({m_model->grid().moments[cell.column()].checkpoint});
    showPanes();
}

void SamplesPage::activate()
{
    const Sample* sample = m_model->grid().at(m_table->currentIndex().row(), m_table->currentIndex().column());
    const bool needsPlayer = sample && (isPlayed(*sample) || (sample->extension == "gif" && !m_viewer->isHidden()));
    if (needsPlayer)
        m_store->openOutside(*sample);
    else
        setViewing(true);
}

void SamplesPage::setViewing(bool isViewing)
{
    if (isViewing && !m_table->currentIndex().isValid())
        m_table->setCurrentIndex(m_model->index(0, 0));
    isViewing = isViewing && m_table->currentIndex().isValid();
    if (!isViewing) {
        m_held.clear();
        m_zoom = {};
    }
    m_stack->setCurrentIndex(isViewing ? 1 : 0);
    m_stack->currentWidget()->setFocus();
    m_view->setText(isViewing ? tr("Grid") : tr("Enlarge"));
    showPanes();
}

/// Of two selected cells it holds the other. Otherwise it holds the current one, and goes on to its neighbour.
void SamplesPage::toggleSideBySide()
{
    const bool wasHolding = !std::exchange(m_held, {}).isEmpty();
    setViewing(true);
    const QModelIndex cell = m_table->currentIndex();
    if (wasHolding || !cell.isValid())
        return;
    int held = cell.column();
    for (const QItemSelectionRange& range : m_table->selectionModel()->selection()) {
        for (const int column : {range.left(), range.right()})
            held = column == cell.column() ? held : column;
    }
    m_held = m_model->grid().moments[held].name;
    if (held == cell.column() && m_model->columnCount() > 1)
        m_table->setCurrentIndex(cell.siblingAtColumn(held + 1 < m_model->columnCount() ? held + 1 : held - 1));
    showPanes();
}

void SamplesPage::showPanes()
{
    const SampleGrid& grid = m_model->grid();
    const QModelIndex cell = m_table->currentIndex();
    if (m_viewer->isHidden() || !cell.isValid())
        return;
    const auto show = [&](SamplePane* pane, int column) {
        const SampleGrid::Moment& moment = grid.moments[column];
        pane->showSample(grid.at(cell.row(), column),
                         QStringList{grid.tags[cell.row()], moment.name, moment.detail}.join(" · "));
    };
    const int held = columnWith(grid, &SampleGrid::Moment::name, m_held);
    m_heldPane->setVisible(held >= 0);
    if (held >= 0)
        show(m_heldPane, held);
    show(m_currentPane, cell.column());
}

bool SamplesPage::handleKey(QKeyEvent* event)
{
    const std::map<int, QPoint> moves{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    const int key = event->key();
    if (key == Qt::Key_Return || key == Qt::Key_Enter) {
        activate();
    } else if (key == Qt::Key_S) {
        toggleSideBySide();
    } else if (key == Qt::Key_Escape) {
        setViewing(false);
    } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
        m_size->triggerAction(key == Qt::Key_Minus ? QSlider::SliderSingleStepSub : QSlider::SliderSingleStepAdd);
    } else if (moves.contains(key) && !m_viewer->isHidden()) {
        const QModelIndex cell = m_table->currentIndex();
        if (const QModelIndex next = m_model->index(cell.row() + moves.at(key).y(), cell.column() + moves.at(key).x());
            next.isValid())
            m_table->selectionModel()->setCurrentIndex(next, QItemSelectionModel::ClearAndSelect);
    } else {
        return false;
    }
    return true;
}

bool SamplesPage::eventFilter(QObject*, QEvent* event)
{
    return event->type() == QEvent::KeyPress && handleKey(static_cast<QKeyEvent*>(event));
}

} // namespace cairn::app
