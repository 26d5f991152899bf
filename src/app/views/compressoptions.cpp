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
    m_ui->gzipAccess->setText(shown(describeAccess(Compression::Gzip)));
    m_ui->packAccess->setText(shown(describeAccess(Compression::Pack)));
    m_ui->deltaAccess->setText(shown(describeAccess(Compression::Delta)));
    for (const QRadioButton* way : {m_ui->gzip, m_ui->pack, m_ui->delta})
        connect(way, &QRadioButton::clicked, this, &CompressOptionsForm::changed);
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

void CompressOptionsForm::showEstimates(const Preview& plan)
{
    const std::vector<CompressionEstimate>& estimates = plan.detailsAs<CompressDetails>().estimates;
    for (std::size_t way = 0; QLabel* label : {m_ui->gzipSaving, m_ui->packSaving, m_ui->deltaSaving}) {
        label->setText(way < estimates.size() ? shown(describeSaving(estimates[way])) : QString());
        ++way;
    }
}

} // namespace cairn::app
