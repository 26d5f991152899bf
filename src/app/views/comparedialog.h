// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/compare.h"

#include <QDialog>

namespace Ui {
class CompareDialog;
}

namespace cairn::app {

class CompareDialog : public QDialog {
    Q_OBJECT

public:
    CompareDialog(const std::shared_ptr<const Comparison>& comparison, QWidget* parent);
    ~CompareDialog() override;

private:
    std::unique_ptr<Ui::CompareDialog> m_ui;
};

} // namespace cairn::app
