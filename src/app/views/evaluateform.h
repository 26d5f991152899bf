// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"
#include "app/session.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLineEdit;
class QSpinBox;

namespace cairn::app {

/// The command of an evaluation, which checkpoints it is for, and its limits.
class EvaluateForm : public QWidget {
    Q_OBJECT

public:
    EvaluateForm(const Session& session, const QString& command, QWidget* parent);

    Result<EvaluateRequest> request() const;
    /// Whether it is for the checkpoints that are yet to be saved.
    bool follows() const;

Q_SIGNALS:
    void changed();

private:
    std::vector<EvaluateRequest> m_scopes;
    QLineEdit* m_command;
    QComboBox* m_scope;
    QSpinBox* m_jobs;
    QLineEdit* m_timeout;
    QCheckBox* m_again;
};

} // namespace cairn::app
