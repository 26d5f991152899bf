// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/compressoptions.h"

#include "app/strings.h"
#include "ui_compressoptions.h"

namespace cairn::app {

CompressOptionsForm::CompressOptionsForm(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::CompressOptions>())
{
    m_ui->setupUi(this);
    m_ui->delta->setChecked(true);
    m_ui->level->setEnabled(false);
    showAccess({});
    for (const QRadioButton* way : {m_ui->gzip, m_ui->pack, m_ui->delta})
        connect(way, &QRadioButton::clicked, this, [this] {
            m_isChosen = true;
            Q_EMIT changed();
        });
    connect(m_ui->gzip, &QRadioButton::toggled, m_ui->level, &QWidget::setEnabled);
    connect(m_ui->level, &QSpinBox::valueChanged, this, &CompressOptionsForm::changed);
    connect(m_ui->force, &QCheckBox::toggled, this, &CompressOptionsForm::changed);
}

CompressOptionsForm::~CompressOptionsForm() = default;

CompressRequest CompressOptionsForm::options() const
{
    const Compression packing = m_ui->delta->isChecked() ? Compression::Delta : Compression::Pack;
    return {.level = m_ui->level->value(),
            .force = m_ui->force->isChecked(),
            .compression = m_ui->gzip->isChecked() ? Compression::Gzip : packing,
            .compares = true};
}

void CompressOptionsForm::showAccess(const CompressDetails& details)
{
    for (int way = 0; QLabel* label : {m_ui->gzipAccess, m_ui->packAccess, m_ui->deltaAccess})
        label->setText(shown(describeAccess(Compression(way++), details)));
}

void CompressOptionsForm::showEstimates(const Preview& plan)
{
    const auto& details = plan.detailsAs<CompressDetails>();
    const std::vector<CompressionEstimate>& estimates = details.estimates;
    for (std::size_t way = 0; QLabel* label : {m_ui->gzipSaving, m_ui->packSaving, m_ui->deltaSaving}) {
        label->setText(way < estimates.size() ? shown(describeSaving(estimates[way])) : QString());
        ++way;
    }
    m_ui->recommendation->clear();
    if (estimates.empty())
        return;

    showAccess(details);
    QRadioButton* recommended = std::array{m_ui->gzip, m_ui->pack, m_ui->delta}.at(std::size_t(details.recommended));
    m_ui->recommendation->setText(
        tr("%1 is recommended, since %2.").arg(recommended->text().remove('&'), shown(details.whyRecommended)));
    if (!std::exchange(m_isChosen, true) && !recommended->isChecked()) {
        recommended->setChecked(true);
        Q_EMIT changed();
    }
}

} // namespace cairn::app
