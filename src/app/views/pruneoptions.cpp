// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/pruneoptions.h"

#include "app/strings.h"
#include "ui_pruneoptions.h"

#include <algorithm>

namespace cairn::app {

PruneOptions::PruneOptions(const Run& run, bool hasOtherRuns, QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::PruneOptions>())
    , m_metrics(run.metricNames())
    , m_runMetric(run.metric)
{
    m_ui->setupUi(this);
    m_ui->layout->setColumnStretch(2, 1);
    m_ui->allRuns->setVisible(hasOtherRuns);
    m_ui->everyUnit->setText(run.axis == Axis::Epoch ? tr("epochs") : tr("steps"));
    m_ui->everySteps->setValue(run.axis == Axis::Epoch ? 10 : 1000);
    m_ui->keepBest->setChecked(run.metric.has_value());
    m_ui->keepBest->setEnabled(!m_metrics.empty());
    m_ui->direction->addItems({tr("lowest"), tr("highest")}); // in the order of Direction
    for (const std::string& metric : m_metrics)
        m_ui->metric->addItem(tr("by %1").arg(shown(metric)));
    if (run.metric) {
        m_ui->metric->setCurrentIndex(int(std::ranges::find(m_metrics, run.metric->name) - m_metrics.begin()));
        m_ui->direction->setCurrentIndex(int(run.metric->direction));
    }

    connect(m_ui->metric, &QComboBox::currentIndexChanged, this, [this](int index) {
        if (const auto direction = guessDirection(m_metrics.at(index)))
            m_ui->direction->setCurrentIndex(int(*direction));
    });
    for (const QCheckBox* box : findChildren<QCheckBox*>())
        connect(box, &QCheckBox::toggled, this, &PruneOptions::changed);
    for (const QSpinBox* box : findChildren<QSpinBox*>())
        connect(box, &QSpinBox::valueChanged, this, &PruneOptions::changed);
    for (const QComboBox* box : findChildren<QComboBox*>())
        connect(box, &QComboBox::currentIndexChanged, this, &PruneOptions::changed);
    connect(this, &PruneOptions::changed, this, &PruneOptions::enableFields);
    enableFields();
}

PruneOptions::~PruneOptions() = default;

void PruneOptions::enableFields()
{
    m_ui->lastCount->setEnabled(m_ui->keepLast->isChecked());
    m_ui->everySteps->setEnabled(m_ui->keepEvery->isChecked());
    for (QWidget* field : std::initializer_list<QWidget*>{m_ui->bestCount, m_ui->metric, m_ui->direction})
        field->setEnabled(m_ui->keepBest->isChecked());
}

RetentionRules PruneOptions::rules() const
{
    RetentionRules rules;
    if (m_ui->keepLast->isChecked())
        rules.keepLast = m_ui->lastCount->value();
    if (m_ui->keepEvery->isChecked())
        rules.keepEvery = m_ui->everySteps->value();
    if (m_ui->keepBest->isChecked()) {
        rules.keepBest = m_ui->bestCount->value();
        const MetricChoice choice{m_metrics.at(m_ui->metric->currentIndex()),
                                  Direction(m_ui->direction->currentIndex())};
        // Left as it was offered, the choice means each run's own metric.
        if (!m_runMetric || choice.name != m_runMetric->name || choice.direction != m_runMetric->direction)
            rules.metric = choice;
    }
    rules.leftovers = m_ui->leftovers->isChecked();
    rules.damaged = m_ui->damaged->isChecked();
    rules.permanent = m_ui->permanent->isChecked();
    return rules;
}

bool PruneOptions::appliesToAllRuns() const
{
    return m_ui->allRuns->isChecked();
}

} // namespace cairn::app
