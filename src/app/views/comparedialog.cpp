// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/comparedialog.h"

#include "app/models/reports.h"
#include "app/strings.h"
#include "ui_comparedialog.h"

namespace cairn::app {

CompareDialog::CompareDialog(const std::shared_ptr<const Comparison>& comparison, QWidget* parent)
    : QDialog(parent)
    , m_ui(std::make_unique<Ui::CompareDialog>())
{
    m_ui->setupUi(this);
    setAttribute(Qt::WA_DeleteOnClose);
    m_ui->verdict->setText(shown(summarize(*comparison)).chopped(1));
    QStringList lines{tr("A is %1 and B is %2. Measured on %3.")
                          .arg(shown(nameOf(comparison->a)), shown(nameOf(comparison->b)), shown(comparison->device))};
    for (const std::string& assumption : comparison->mapping)
        lines << tr("Note: %1.").arg(shown(assumption));
    m_ui->sides->setText(lines.join('\n'));
    m_ui->differenceTable->setRows(tensorDifferenceRows(comparison));
    m_ui->valueDifferenceTable->setRows(valueDifferenceRows(comparison));
    m_ui->tabs->setTabText(1, tr("Values (%1 differ)").arg(comparison->values.size()));
    connect(m_ui->closeButton, &QPushButton::clicked, this, &QDialog::accept);
}

CompareDialog::~CompareDialog() = default;

} // namespace cairn::app
