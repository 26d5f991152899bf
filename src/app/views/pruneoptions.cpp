// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/pruneoptions.h"

#include "app/strings.h"
#include "base/units.h"
#include "ui_pruneoptions.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn::app {
namespace {

constexpr std::array<std::int64_t, 3> secondsIn{60, 3600, 86400};

QString exactSize(std::uint64_t bytes)
{
    return shown(parseSize(formatBytes(bytes)) == bytes ? formatBytes(bytes) : std::to_string(bytes));
}

Result<std::uint64_t> sizeIn(const QLineEdit* field)
{
    if (const auto size = parseSize(field->text().toStdString()))
        return *size;
    return fail(ErrorKind::Usage, {}, "'{}' is not a size, such as 200 GB", field->text().toStdString());
}

} // namespace

PruneOptions::PruneOptions(const Run& run, Reach reach, Use use, QWidget* parent)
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
    const bool ranksRuns = reach != Reach::OneRun && use == Use::Once;
    m_ui->allRuns->setChecked(reach == Reach::ManyRuns);
    showIf(reach == Reach::OneRunOrMore || ranksRuns, {m_ui->scopeTitle});
    showIf(reach == Reach::OneRunOrMore, {m_ui->allRuns});
    showIf(ranksRuns, {m_ui->keepRuns, m_ui->runCount});
    showIf(use == Use::Watch, {m_ui->useTrash, m_ui->trashLimit});
    showIf(std::ranges::any_of(run.checkpoints, &Checkpoint::isRolling), {m_ui->rolling});
    showIf(run.axis == Axis::Step, {m_ui->keepEvery, m_ui->everySteps, m_ui->everyUnit});
    if (use == Use::Watch) // it would free that much at every look
        m_ui->budgetKind->removeItem(1);

    m_ui->keepBest->setEnabled(!m_metrics.empty());
    for (const std::string& metric : m_metrics)
        m_ui->metric->addItem(tr("by %1").arg(shown(metric)));
    setRules(suggestedRules());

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

void PruneOptions::setMetric(const MetricChoice& choice)
{
    const std::string name = choice.name.empty() && m_runMetric ? m_runMetric->name : choice.name;
    if (name.empty())
        return;
    if (std::ranges::count(m_metrics, name) == 0) {
        m_metrics.push_back(name);
        m_ui->metric->addItem(tr("by %1").arg(shown(name)));
        m_ui->keepBest->setEnabled(true);
    }
    m_ui->metric->setCurrentIndex(int(std::ranges::find(m_metrics, name) - m_metrics.begin()));
    const auto own = m_runMetric && m_runMetric->name == name ? m_runMetric->direction : guessDirection(name);
    m_ui->direction->setCurrentIndex(int(choice.direction.value_or(own.value_or(Direction::Min))));
}

/// Where a field cannot hold a value, it takes one that keeps more.
void PruneOptions::setRules(const RetentionRules& rules)
{
    {
        const QSignalBlocker quiet(this);
        const auto set = [](QCheckBox* box, QSpinBox* field, const auto& count) {
            box->setChecked(count.has_value());
            if (!count)
                return;
            field->setMaximum(std::max(field->maximum(), int(std::min<std::int64_t>(*count, INT32_MAX))));
            field->setValue(int(std::min<std::int64_t>(*count, INT32_MAX)));
            box->show();
            field->show();
        };
        const bool ranks = !rules.metric.isEmpty() && !rules.keepRuns;
        set(m_ui->keepLast, m_ui->lastCount, rules.keepLast);
        set(m_ui->keepBest, m_ui->bestCount, ranks ? rules.keepBest.value_or(1) : rules.keepBest);
        set(m_ui->keepEvery, m_ui->everySteps, rules.keepEvery);
        set(m_ui->keepRuns, m_ui->runCount, m_ui->keepRuns->isHidden() ? std::nullopt : rules.keepRuns);
        setMetric(rules.metric);

        m_ui->keepEpochs->setChecked(rules.keepEveryEpochs.has_value());
        const double hundredths = 100 * rules.keepEveryEpochs.value_or(1);
        m_ui->everyEpochs->setDecimals(hundredths == std::round(hundredths) ? 2 : 9);
        m_ui->everyEpochs->setValue(hundredths / 100);

        int unit = int(secondsIn.size()) - 1;
        while (unit > 0 && rules.keepNewerThan.value_or(0) % secondsIn.at(unit) != 0)
            --unit;
        m_ui->recentUnit->setCurrentIndex(unit);
        set(m_ui->keepRecent, m_ui->recentCount,
            rules.keepNewerThan ? std::optional((*rules.keepNewerThan - 1) / secondsIn.at(unit) + 1) : std::nullopt);

        const bool canFree = m_ui->budgetKind->count() > 1;
        const auto budget = rules.freeBytes ? rules.freeBytes : rules.fitBytes;
        m_ui->budget->setChecked(budget.has_value());
        m_ui->budgetKind->setCurrentIndex(rules.freeBytes && canFree ? 1 : 0);
        if (budget)
            m_ui->budgetSize->setText(rules.freeBytes && !canFree ? QString() : exactSize(*budget));
        m_ui->leftovers->setChecked(rules.leftovers);
        m_ui->damaged->setChecked(rules.damaged);
        m_ui->rolling->setChecked(rules.rolling);
        if (rules.rolling)
            m_ui->rolling->show();
    }
    Q_EMIT changed();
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
