// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/pages/chartspage.h"

#include "app/strings.h"
#include "app/views/chartlegend.h"
#include "app/views/parts.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QScrollBar>
#include <QSlider>
#include <QSplitter>
#include <QToolButton>

namespace cairn::app {
namespace {

constexpr std::size_t mostTagsOnAChart = 4;

QString asMenuText(std::string_view name)
{
    return shown(name).replace('&', "&&");
}

} // namespace

ChartsPage::ChartsPage(QWidget* parent)
    : QWidget(parent)
    , m_grid(new ChartGrid)
    , m_legend(new ChartLegend)
    , m_search(searchField("tagSearch", tr("Search tags")))
    , m_combine(linkButton("combineTags", tr("On one chart")))
    , m_clearFilter(linkButton("clearFilter", tr("Clear the filter")))
    , m_colorBy(chooser("colorBy", tr("What the colours stand for")))
    , m_groupBy(smallButton("groupBy", tr("No groups"),
                            tr("Draw the mean and the range of the runs that share these parameters")))
{
    auto* splitter = new QSplitter;
    splitter->setObjectName("chartSplitter");
    splitter->setHandleWidth(2);
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(m_grid);
    splitter->addWidget(m_legend);
    splitter->setStretchFactor(0, 1);
    splitter->setSizes({830, 270});
    QVBoxLayout* layout = pageLayout(this);
    layout->setSpacing(6);
    layout->addLayout(makeTools());
    layout->addWidget(splitter, 1);
    m_groupBy->setMenu(new QMenu(this));
    m_groupBy->menu()->setObjectName("groupMenu");
    connect(m_groupBy->menu(), &QMenu::aboutToShow, this, &ChartsPage::fillGroupMenu);
    connect(m_grid, &ChartGrid::readOutChanged, m_legend, &ChartLegend::showReadOut);
    connect(m_grid, &ChartGrid::menuRequested, this, &ChartsPage::showChartMenu);
    setFocusProxy(m_grid);
}

QLayout* ChartsPage::makeTools()
{
    QComboBox* axis = chooser("chartAxis", tr("X axis"), {tr("as logged"), tr("by epoch"), tr("by minutes")});
    auto* smoothing = new QSlider(Qt::Horizontal);
    smoothing->setObjectName("chartSmoothing");
    smoothing->setAccessibleName(tr("Smoothing"));
    smoothing->setRange(0, 20);
    smoothing->setPageStep(4);
    smoothing->setFixedWidth(70);
    QToolButton* logarithmic = toggleButton("chartLog", tr("Log"), tr("Log scale"));
    QToolButton* clip = toggleButton("chartClip", tr("Clip"), tr("Leave values far beyond the rest outside the scale"));
    clip->setChecked(true);
    QToolButton* resetZoom = linkButton("chartResetZoom", tr("Reset zoom"));
    const auto setOptions = [=, this](bool keepsZoom) {
        m_grid->setOptions({.axis = XAxis(axis->currentIndex()),
                            .smoothing = double(smoothing->value()) / smoothing->maximum(),
                            .logarithmic = logarithmic->isChecked(),
                            .clipsOutliers = clip->isChecked(),
                            .zoom = keepsZoom ? m_grid->options().zoom : std::nullopt});
    };
    connect(axis, &QComboBox::currentIndexChanged, this, [=] { setOptions(false); });
    connect(resetZoom, &QToolButton::clicked, this, [=] { setOptions(false); });
    connect(smoothing, &QSlider::valueChanged, this, [=] { setOptions(true); });
    for (const QToolButton* button : {logarithmic, clip})
        connect(button, &QToolButton::toggled, this, [=] { setOptions(true); });
    connect(m_grid, &ChartGrid::optionsChanged, this,
            [this, resetZoom] { resetZoom->setVisible(m_grid->options().zoom.has_value()); });
    for (QWidget* link : {m_combine, m_clearFilter, resetZoom})
        link->hide();
    return rowOf({m_search, m_combine, m_clearFilter, resetZoom, nullptr, m_colorBy, m_groupBy, axis,
                  plainLabel("muted", tr("Smooth")), smoothing, logarithmic, clip});
}

void ChartsPage::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    m_loader.emplace(session);
    m_grid->attach(session);
    m_legend->attach(session);
    Sweep& sweep = session.sweep();
    connect(&session, &Session::runsChanged, this, &ChartsPage::rebuild);
    connect(&sweep, &Sweep::changed, this, &ChartsPage::rebuild);
    connect(m_search, &QLineEdit::textChanged, this, &ChartsPage::rebuild);
    connect(&*m_loader, &HistoryLoader::loaded, this, [this] { m_grid->setHistories(m_loader->histories()); });
    connect(m_combine, &QToolButton::clicked, this, [this] { pinTogether(m_board->matches, {}); });
    connect(m_clearFilter, &QToolButton::clicked, this, [&sweep] { sweep.setFilter({}); });
    connect(m_colorBy, &QComboBox::activated, this, [this, &sweep](int index) {
        sweep.change(
            [&](SweepChoices& choices) { choices.colorBy = index > 0 ? m_board->parameters.at(index - 1) : ""; });
    });
}

void ChartsPage::showEvent(QShowEvent*)
{
    rebuild();
    m_grid->setFocus();
}

void ChartsPage::rebuild()
{
    // Starting over at every change would never finish while a scan is on.
    m_isStale = m_job->isRunning();
    if (m_isStale || !isVisible())
        return;
    m_job->start(
        JobKind::Background,
        [&client = m_session->client(), snapshot = snapshotOf(*m_session), search = m_search->text()](Job& job) {
            return std::make_shared<const ChartBoard>(
                makeChartBoard(snapshot, rankingOf(client, snapshot, job.task), search));
        },
        [this](std::shared_ptr<const ChartBoard> board) { present(std::move(board)); });
}

void ChartsPage::present(std::shared_ptr<const ChartBoard> board)
{
    if (board->parameters != m_board->parameters || m_colorBy->count() == 0) {
        m_colorBy->clear();
        m_colorBy->addItem(tr("colour by run"));
        for (const std::string& name : board->parameters)
            m_colorBy->addItem(tr("colour by %1").arg(shown(name)));
    }
    m_board = std::move(board);
    m_grid->setBoard(m_board);
    m_legend->setBoard(m_board);
    std::vector<Path> runs;
    std::map<Path, Ink> inks;
    for (const ChartSubject& subject : m_board->subjects) {
        std::ranges::copy(subject.shownRuns, std::back_inserter(runs));
        for (const Path& run : subject.runs)
            inks[run] = subject.ink;
    }
    m_session->sweep().setInks(std::move(inks));
    m_loader->want(std::move(runs));
    showChoices();
    if (m_isStale) {
        m_job->abandon(); // it has delivered, though it has not ended
        rebuild();
    }
}

void ChartsPage::showChoices()
{
    const Sweep& sweep = m_session->sweep();
    const std::vector<std::string>& parameters = m_board->parameters;
    const auto colored = std::ranges::find(parameters, sweep.choices().colorBy);
    m_colorBy->setCurrentIndex(colored == parameters.end() ? 0 : int(colored - parameters.begin()) + 1);
    const QString groups =
        fontMetrics().elidedText(asMenuText(join(sweep.choices().groupBy, ", ")), Qt::ElideRight, 110);
    m_groupBy->setText(groups.isEmpty() ? tr("no groups") : tr("group by %1").arg(groups));
    m_combine->setVisible(!m_search->text().isEmpty() && m_board->matches.size() > 1
                          && m_board->matches.size() <= mostTagsOnAChart);
    m_clearFilter->setVisible(!sweep.filter().isEmpty());
    m_clearFilter->setToolTip(asToolTip(tr("The overview's filter leaves runs out: %1").arg(sweep.filter())));
}

void ChartsPage::fillGroupMenu()
{
    QMenu* menu = m_groupBy->menu();
    menu->clear();
    const auto offer = [&](const QString& text, const std::vector<std::string>& parameters) {
        return menu->addAction(text, this, [this, parameters] {
            m_session->sweep().change([&](SweepChoices& choices) { choices.groupBy = parameters; });
        });
    };
    offer(tr("&No Groups"), {});
    std::vector<std::string> allButSeeds = m_board->parameters;
    const bool hasSeeds = std::erase_if(allButSeeds, namesSeed) > 0;
    offer(tr("All but the &Seed"), allButSeeds)->setEnabled(hasSeeds && !allButSeeds.empty());
    menu->addSeparator();
    for (const std::string& name : m_board->parameters) {
        std::vector<std::string> toggled = m_session->sweep().choices().groupBy;
        const bool isChosen = std::erase(toggled, name) > 0;
        if (!isChosen)
            toggled.push_back(name);
        QAction* action = offer(asMenuText(name), toggled);
        action->setCheckable(true);
        action->setChecked(isChosen);
    }
}

void ChartsPage::pinTogether(const ChartTags& tags, const ChartTags& replaced)
{
    m_session->sweep().change([&](SweepChoices& choices) {
        std::erase_if(choices.pinnedCharts,
                      [&](const ChartTags& pinned) { return pinned == replaced || pinned == tags; });
        choices.pinnedCharts.insert(choices.pinnedCharts.begin(), tags);
    });
    m_grid->verticalScrollBar()->setValue(0);
}

void ChartsPage::showChartMenu(const ChartTags& tags, const QPoint& position)
{
    constexpr qsizetype mostOffered = 60; // the search reaches the rest
    auto* menu = new QMenu(this);
    menu->setObjectName("chartMenu");
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const bool isPinned = std::ranges::count(m_session->sweep().choices().pinnedCharts, tags) > 0;
    menu->addAction(isPinned ? tr("Un&pin") : tr("&Pin"), this, [this, tags] { m_grid->togglePin(tags); });
    QMenu* others = menu->addMenu(tr("&Add a Tag"));
    std::vector<std::string> offered = m_board->tags;
    std::ranges::stable_partition(offered,
                                  [&](const std::string& tag) { return groupMetrics({tag, tags[0]}, {}).size() == 1; });
    for (const std::string& tag : offered) {
        ChartTags together = tags;
        together.push_back(tag);
        if (std::ranges::count(tags, tag) == 0 && others->actions().size() < mostOffered)
            others->addAction(asMenuText(tag), this, [this, together, tags] { pinTogether(together, tags); });
    }
    others->setEnabled(!others->isEmpty() && tags.size() < mostTagsOnAChart);
    menu->popup(position);
}

} // namespace cairn::app
