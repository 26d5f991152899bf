// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/registerform.h"

#include "app/strings.h"
#include "ui_registerform.h"

#include <QRandomGenerator>

#include <algorithm>

namespace cairn::app {

RegisterForm::RegisterForm(const RegisterRequest& initial, QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::RegisterForm>())
    , m_winsChance(QRandomGenerator::global()->bounded(5) == 0) // drawn once, so that editing is no way to draw again
{
    m_ui->setupUi(this);
    m_ui->registry->setPath(initial.registry);
    m_ui->registry->setNamesFolder();
    m_ui->modelName->setText(QString::fromStdString(initial.model));
    for (const std::string& name : scoredMetrics()) {
        auto* field = m_metrics.emplace_back(new QLineEdit(this));
        field->setObjectName(shown(name));
        field->setAccessibleName(shown(name));
        if (const auto given = std::ranges::find(initial.metrics, name, &SuppliedMetrics::value_type::first);
            given != initial.metrics.end())
            field->setText(QString::number(given->second, 'g', QLocale::FloatingPointShortest));
        field->setCursorPosition(0);
        auto* label = new QLabel(shown(name), this);
        label->setProperty("role", "caption");
        m_ui->metricFields->addWidget(label, 0, int(m_metrics.size()) - 1);
        m_ui->metricFields->addWidget(field, 1, int(m_metrics.size()) - 1);
    }
    for (const QLineEdit* field : findChildren<QLineEdit*>())
        connect(field, &QLineEdit::textChanged, this, &RegisterForm::changed);
    for (const QCheckBox* box : {m_ui->rotates, m_ui->force, m_ui->chance})
        connect(box, &QCheckBox::toggled, this, &RegisterForm::changed);
    connect(m_ui->limit, &QSpinBox::valueChanged, this, &RegisterForm::changed);
    connect(m_ui->rotates, &QCheckBox::toggled, m_ui->limit, &QWidget::setEnabled);
}

RegisterForm::~RegisterForm() = default;

Result<RegisterRequest> RegisterForm::options() const
{
    RegisterRequest options{.registry = m_ui->registry->path(),
                            .model = m_ui->modelName->text().trimmed().toStdString(),
                            .type = m_ui->modelType->text().trimmed().toStdString()};
    for (std::size_t i = 0; i < m_metrics.size(); ++i) {
        const std::string text = m_metrics[i]->text().trimmed().toStdString();
        if (const auto value = parseNumber(text))
            options.metrics.emplace_back(scoredMetrics()[i], *value);
        else if (!text.empty())
            return fail(ErrorKind::Usage, {}, "{} must be a number", scoredMetrics()[i]);
    }
    if (m_ui->rotates->isChecked())
        options.limit = m_ui->limit->value();
    options.force = m_ui->force->isChecked();
    options.winsChance = m_ui->chance->isChecked() && m_winsChance;
    return options;
}

} // namespace cairn::app
