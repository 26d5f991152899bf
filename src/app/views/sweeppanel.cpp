// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/sweeppanel.h"

#include "app/views/parts.h"

#include <QComboBox>

namespace cairn::app {

SweepPanel::SweepPanel(QWidget* parent)
    : QWidget(parent)
    , m_scatter(new ScatterPlot)
    , m_parallel(new ParallelPlot)
    , m_parameter(chooser("scatterParameter", tr("The parameter to set against the score")))
{
    m_scatter->setAccessibleName(tr("A parameter against the score"));
    m_parallel->setAccessibleName(tr("All parameters against the score"));
    m_parallel->setToolTip(tr("Drag along an axis to select runs, and with Ctrl to narrow them on another"));
    QHBoxLayout* scatter = rowOf({m_scatter});
    scatter->setStretch(0, 1);
    scatter->addWidget(m_parameter, 0, Qt::AlignBottom);
    scatter->setSpacing(0);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(10);
    layout->addWidget(cardAround(rowOf({m_parallel}), {8, 6, 8, 6}), 5);
    layout->addWidget(cardAround(scatter, {8, 6, 8, 6}), 4);
    connect(m_parameter, &QComboBox::currentIndexChanged, m_scatter, &ScatterPlot::setParameter);
    connect(m_parameter, &QComboBox::textActivated, this, [this](const QString& name) { m_chosen = name; });
    connect(m_scatter, &SweepPlot::brushed, this, &SweepPanel::brushed);
    connect(m_parallel, &SweepPlot::brushed, this, &SweepPanel::brushed);
    m_lull.setSingleShot(true);
    connect(&m_lull, &QTimer::timeout, this, &SweepPanel::showAxes);
    hide();
}

void SweepPanel::attach(Sweep& sweep)
{
    m_scatter->attach(sweep);
    m_parallel->attach(sweep);
}

void SweepPanel::setAxes(const SweepAxes& axes)
{
    // Many runs take a frame of their own to draw, so they wait until the table has stopped changing.
    constexpr std::size_t mostAtOnce = 50;
    constexpr std::chrono::milliseconds lull(150);
    m_axes = axes;
    if (axes.runs.size() > mostAtOnce)
        m_lull.start(lull);
    else
        showAxes();
}

void SweepPanel::showAxes()
{
    m_lull.stop();
    m_scatter->setAxes(m_axes);
    m_parallel->setAxes(m_axes);
    QStringList names;
    for (const SweepAxis& axis : m_axes.parameters)
        names << axis.name;
    if (m_parameter->property("names") != names) { // only then, since the list may be open while runs train
        m_parameter->setProperty("names", names);
        m_parameter->clear();
        m_parameter->addItems(names);
        m_parameter->setCurrentText(m_chosen);
    }
    setVisible(!names.isEmpty() && m_axes.runs.size() > 2);
}

void SweepPanel::setSelected(const std::set<Path>& runs)
{
    m_scatter->setSelected(runs);
    m_parallel->setSelected(runs);
}

} // namespace cairn::app
