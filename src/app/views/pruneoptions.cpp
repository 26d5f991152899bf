// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/pruneoptions.h"

#include "app/strings.h"
#include "base/units.h"
#include "ui_pruneoptions.h"

#include <algorithm>
#include <array>

namespace cairn::app {
namespace {

Result<std::uint64_t> sizeIn(const QLineEdit* field)
{
    if (const auto size = parseSize(field->text().toStdString()))
        return *size;
    return fail(ErrorKind::Usage, {}, "'{}' is not a size, such as 200 GB", field->text().toStdString());
}

} // namespace

PruneOptions::PruneOptions(const Run& run, bool hasOtherRuns, Use use, QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::PruneOptions>())
    , m_metrics(run.metricNames())
    , m_runMetric(run.metric)
{
    m_ui->setupUi(this);
    const auto showIf = [](bool wanted, std::initializer_list<QWidget*> widgets) {
        for (QWidget* widget : widgets)
            widget->setVisible(wanted);
    };
    showIf(hasOtherRuns, {m_ui->scopeTitle, m_ui->allRuns});
    showIf(hasOtherRuns && use == Use::Once, {m_ui->keepRuns, m_ui->runCount});
    showIf(use == Use::Watch, {m_ui->useTrash, m_ui->trashLimit});
    showIf(std::ranges::any_of(run.checkpoints, &Checkpoint::isRolling), {m_ui->rolling});
    showIf(run.axis == Axis::Step, {m_ui->keepEvery, m_ui->everySteps, m_ui->everyUnit});
    if (use == Use::Watch) // it would free that much at every look
        m_ui->budgetKind->removeItem(1);
    m_ui->lastCount->setValue(suggestedKeepLast);
    m_ui->keepBest->setChecked(run.metric.has_value());
    m_ui->keepBest->setEnabled(!m_metrics.empty());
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
    for (const QLineEdit* field : {m_ui->budgetSize, m_ui->trashLimit})
        connect(field, &QLineEdit::textChanged, this, &PruneOptions::changed);
    connect(m_ui->everyEpochs, &QDoubleSpinBox::valueChanged, this, &PruneOptions::changed);
    connect(this, &PruneOptions::changed, this, &PruneOptions::enableFields);
    enableFields();
}

PruneOptions::~PruneOptions() = default;

void PruneOptions::presetForFolder(bool thins, bool leftovers)
{
    m_ui->allRuns->setChecked(true);
    m_ui->keepLast->setChecked(thins);
    m_ui->leftovers->setChecked(leftovers);
    // Runs with no metric would be passed over by this rule, and the best is protected without it.
    m_ui->keepBest->setChecked(false);
}

void PruneOptions::enableFields()
{
    const auto enableWith = [](const QCheckBox* box, std::initializer_list<QWidget*> fields) {
        for (QWidget* field : fields)
            field->setEnabled(box->isChecked() && box->isEnabled());
    };
    enableWith(m_ui->keepLast, {m_ui->lastCount});
    enableWith(m_ui->keepBest, {m_ui->bestCount});
    enableWith(m_ui->keepEvery, {m_ui->everySteps});
    enableWith(m_ui->keepEpochs, {m_ui->everyEpochs});
    enableWith(m_ui->keepRecent, {m_ui->recentCount, m_ui->recentUnit});
    enableWith(m_ui->budget, {m_ui->budgetKind, m_ui->budgetSize});
    enableWith(m_ui->allRuns, {m_ui->keepRuns});
    enableWith(m_ui->keepRuns, {m_ui->runCount});
    enableWith(m_ui->useTrash, {m_ui->trashLimit});
    enableWith(m_ui->runCount->isEnabled() ? m_ui->keepRuns : m_ui->keepBest, {m_ui->metric, m_ui->direction});
}

Result<WatchRequest> PruneOptions::options() const
{
    constexpr std::array<std::int64_t, 3> secondsIn{60, 3600, 86400};
    WatchRequest options;
    RetentionRules& rules = options.rules;
    if (m_ui->keepLast->isChecked())
        rules.keepLast = m_ui->lastCount->value();
    if (m_ui->keepBest->isChecked())
        rules.keepBest = m_ui->bestCount->value();
    if (m_ui->keepEvery->isChecked())
        rules.keepEvery = m_ui->everySteps->value();
    if (m_ui->keepEpochs->isChecked())
        rules.keepEveryEpochs = m_ui->everyEpochs->value();
    if (m_ui->keepRecent->isChecked())
        rules.keepNewerThan = m_ui->recentCount->value() * secondsIn.at(m_ui->recentUnit->currentIndex());
    if (m_ui->budget->isChecked())
        (m_ui->budgetKind->currentIndex() == 0 ? rules.fitBytes : rules.freeBytes) =
            CAIRN_TRY(sizeIn(m_ui->budgetSize));
    if (appliesToAllRuns() && m_ui->keepRuns->isChecked())
        rules.keepRuns = m_ui->runCount->value();
    if (m_ui->useTrash->isChecked())
        options.trashLimit = CAIRN_TRY(sizeIn(m_ui->trashLimit));
    if (const int index = m_ui->metric->currentIndex(); index >= 0 && (rules.keepBest || rules.keepRuns)) {
        const MetricChoice choice{m_metrics.at(index), Direction(m_ui->direction->currentIndex())};
        // Left as it was offered, the choice means each run's own metric, unless runs are ranked against each other.
        if (rules.keepRuns || !m_runMetric || choice.name != m_runMetric->name
            || choice.direction != m_runMetric->direction)
            rules.metric = choice;
    }
    rules.leftovers = m_ui->leftovers->isChecked();
    rules.damaged = m_ui->damaged->isChecked();
    rules.rolling = m_ui->rolling->isChecked();
    rules.nestedRuns = appliesToAllRuns();
    return options;
}

bool PruneOptions::appliesToAllRuns() const
{
    return m_ui->allRuns->isChecked();
}

} // namespace cairn::app
