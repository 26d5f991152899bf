// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/theme.h"

#include <QAbstractButton>

namespace cairn::app {

class ElidedLabel;

/// One answer about a run. Clicking it acts on that answer.
class SummaryCard : public QAbstractButton {
public:
    explicit SummaryCard(QWidget* parent = nullptr);

    void setContent(const QString& caption, const QString& value, const QString& detail, Tone tone = Tone::Plain);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    ElidedLabel* m_caption;
    ElidedLabel* m_value;
    ElidedLabel* m_detail;
};

} // namespace cairn::app
