// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"

#include <QWidget>

class QCheckBox;
class QLineEdit;

namespace cairn::app {

/// The candidate beside the current best, and the options of a promotion.
class PromoteForm : public QWidget {
    Q_OBJECT

public:
    PromoteForm(const Run& run, const Checkpoint& candidate, QWidget* parent);

    PromoteRequest request() const;

Q_SIGNALS:
    void changed();

private:
    Path m_candidate;
    QLineEdit* m_note;
    QCheckBox* m_weightsOnly;
};

} // namespace cairn::app
