// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/rules.h"

#include <QWidget>

#include <optional>

class QComboBox;

namespace cairn::app {

class PathField;

/// Chooses what weights are rounded to.
QComboBox* precisionChooser();
std::optional<DType> precisionIn(const QComboBox& chooser);

/// Takes a folder or an rclone remote, and starts with the one that was last used.
PathField* targetField();
Result<std::string> targetIn(const PathField& field);
void rememberTarget(const PathField& field);

/// What becomes of the checkpoints that no rule keeps.
class OutcomeForm : public QWidget {
    Q_OBJECT

public:
    enum class Way { Remove, Shrink, Archive };

    explicit OutcomeForm(Way way, QWidget* parent = nullptr);

    /// Fails while an archive is chosen and not named.
    Result<RetentionRules> appliedTo(RetentionRules rules) const;
    void setRules(const RetentionRules& rules);
    void remember() const;

Q_SIGNALS:
    void changed();
    void typed();

private:
    Way way() const;
    void showFields();

    QComboBox* m_way;
    QComboBox* m_precision;
    PathField* m_target;
    QWidget* m_gap;
};

} // namespace cairn::app
