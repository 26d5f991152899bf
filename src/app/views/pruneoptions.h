// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/requests.h"

#include <QWidget>

namespace Ui {
class PruneOptions;
}

namespace cairn::app {

/// The retention rules, as a form.
class PruneOptions : public QWidget {
    Q_OBJECT

public:
    enum class Use { Once, Watch };

    enum class Reach {
        OneRun,       ///< and there is no other
        OneRunOrMore, ///< the user may widen it to the whole folder
        ManyRuns,
    };

    /// It starts from the suggested rules. `run` gives the metrics.
    PruneOptions(const Run& run, Reach reach, Use use, QWidget* parent = nullptr);
    ~PruneOptions() override;

    /// Fails if a size cannot be read. The trash limit is for a watch.
    Result<WatchRequest> options() const;
    bool appliesToAllRuns() const;
    void setRules(const RetentionRules& rules);

Q_SIGNALS:
    void changed();

private:
    void enableFields();
    void setMetric(const MetricChoice& choice);

    std::unique_ptr<Ui::PruneOptions> m_ui;
    std::vector<std::string> m_metrics;
    std::optional<RankingMetric> m_runMetric;
};

} // namespace cairn::app
