// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/plotcard.h"

#include "app/session.h"
#include "app/strings.h"
#include "ui_plotcard.h"

#include <QMenu>

#include <algorithm>

namespace cairn::app {
namespace {

constexpr std::size_t mostPanels = 4;

std::vector<std::string> groupsOn(const Plot& plot)
{
    std::vector<std::string> groups(plot.panels.size());
    std::ranges::transform(plot.panels, groups.begin(), &Plot::Panel::group);
    return groups;
}

} // namespace

PlotCard::PlotCard(QWidget* parent)
    : QFrame(parent)
    , m_ui(std::make_unique<Ui::PlotCard>())
    , m_metricMenu(new QMenu(this))
{
    m_ui->setupUi(this);
    m_metricMenu->setObjectName("metricMenu");
    m_ui->metrics->setMenu(m_metricMenu);
    connect(m_metricMenu, &QMenu::aboutToShow, this, &PlotCard::fillMetricMenu);

    const auto setOptions = [this] {
        PlotOptions options = m_ui->plot->options();
        options.axis = XAxis(m_ui->axis->currentIndex());
        options.smoothing = double(m_ui->smoothing->value()) / m_ui->smoothing->maximum();
        m_ui->plot->setOptions(std::move(options));
    };
    connect(m_ui->axis, &QComboBox::currentIndexChanged, this, setOptions);
    connect(m_ui->smoothing, &QSlider::valueChanged, this, setOptions);
    for (const QToolButton* button : {m_ui->logScale, m_ui->clip})
        connect(button, &QToolButton::toggled, this,
                [this] { m_ui->plot->setScale(m_ui->logScale->isChecked(), m_ui->clip->isChecked()); });
    connect(m_ui->resetZoom, &QToolButton::clicked, m_ui->plot, &MetricPlot::resetZoom);
    connect(m_ui->plot, &MetricPlot::viewChanged, this, &PlotCard::showState);
}

PlotCard::~PlotCard() = default;

void PlotCard::attach(Session& session)
{
    m_session = &session;
    m_ui->plot->attach(session);
    connect(m_ui->clearOverlays, &QToolButton::clicked, this, [&session] { session.setOverlays({}); });
    showState();
}

RunPlot& PlotCard::plot() const
{
    return *m_ui->plot;
}

void PlotCard::showState()
{
    const std::vector<std::string> groups = groupsOn(m_ui->plot->plot());
    const QString names = groups.empty() ? tr("Metrics") : shown(join(groups, ", "));
    m_ui->metrics->setText(fontMetrics().elidedText(names, Qt::ElideRight, 130).replace('&', "&&"));
    for (QWidget* control : std::initializer_list<QWidget*>{m_ui->metrics, m_ui->smoothing, m_ui->logScale, m_ui->clip})
        control->setEnabled(!groups.empty());
    m_ui->axis->setItemText(0, m_session && m_session->current() && m_session->current()->run.axis == Axis::Epoch
                                   ? tr("as logged")
                                   : tr("by step"));
    m_ui->resetZoom->setVisible(m_ui->plot->isZoomed());
    m_ui->clearOverlays->setVisible(m_session && !m_session->overlays().empty());
}

void PlotCard::fillMetricMenu()
{
    m_metricMenu->clear();
    const std::vector<std::string> plotted = groupsOn(m_ui->plot->plot());
    for (const MetricGroup& group : groupsOf(*m_session->current())) {
        QAction* action = m_metricMenu->addAction(shown(group.name).replace('&', "&&"), this,
                                                  [this, name = group.name] { toggleGroup(name); });
        action->setCheckable(true);
        action->setChecked(std::ranges::count(plotted, group.name) > 0);
    }
}

void PlotCard::toggleGroup(const std::string& group)
{
    std::vector<std::string> groups = groupsOn(m_ui->plot->plot());
    if (std::erase(groups, group) == 0 || groups.empty()) { // the last one stays
        groups.resize(std::min(groups.size(), mostPanels - 1));
        groups.push_back(group);
    }
    m_session->sweep().change([&](SweepChoices& choices) { choices.reviewGroups = groups; });
}

} // namespace cairn::app
