// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/compressoptions.h"

#include "ui_compressoptions.h"

namespace cairn::app {

CompressOptionsForm::CompressOptionsForm(QWidget* parent)
    : QWidget(parent)
    , m_ui(std::make_unique<Ui::CompressOptions>())
{
    m_ui->setupUi(this);
    connect(m_ui->level, &QSpinBox::valueChanged, this, &CompressOptionsForm::changed);
    connect(m_ui->force, &QCheckBox::toggled, this, &CompressOptionsForm::changed);
}

CompressOptionsForm::~CompressOptionsForm() = default;

CompressOptions CompressOptionsForm::options() const
{
    return {m_ui->level->value(), m_ui->force->isChecked()};
}

} // namespace cairn::app
