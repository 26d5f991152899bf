// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"

#include <QWidget>

class QLineEdit;

namespace Ui {
class RegisterForm;
}

namespace cairn::app {

/// Where a checkpoint is registered, and its metrics. The plan explains the score that they give.
class RegisterForm : public QWidget {
    Q_OBJECT

public:
    RegisterForm(const RegisterRequest& initial, QWidget* parent);
    ~RegisterForm() override;

    /// Fails if a metric is not a number.
    Result<RegisterRequest> options() const;

Q_SIGNALS:
    void changed();

private:
    std::unique_ptr<Ui::RegisterForm> m_ui;
    std::vector<QLineEdit*> m_metrics; ///< one for each of scoredMetrics()
    bool m_winsChance;
};

} // namespace cairn::app
