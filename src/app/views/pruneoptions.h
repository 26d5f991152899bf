// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "actions/planners.h"

#include <QWidget>

namespace Ui {
class PruneOptions;
}

namespace cairn::app {

class PruneOptions : public QWidget {
    Q_OBJECT

public:
    PruneOptions(const Run& run, bool hasOtherRuns, QWidget* parent = nullptr);
    ~PruneOptions() override;

    RetentionRules rules() const;
    bool appliesToAllRuns() const;

Q_SIGNALS:
    void changed();

private:
    void enableFields();

    std::unique_ptr<Ui::PruneOptions> m_ui;
    std::vector<std::string> m_metrics;
    std::optional<RankingMetric> m_runMetric;
};

} // namespace cairn::app
