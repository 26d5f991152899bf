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

    /// `run` gives the metrics and the defaults.
    PruneOptions(const Run& run, bool hasOtherRuns, Use use, QWidget* parent = nullptr);
    ~PruneOptions() override;

    /// Fails if a size cannot be read. The trash limit is for a watch.
    Result<WatchRequest> options() const;
    bool appliesToAllRuns() const;
    /// Applies to all runs. `thins` stands for keeping the last few.
    void presetForFolder(bool thins, bool leftovers);

Q_SIGNALS:
    void changed();

private:
    void enableFields();

    std::unique_ptr<Ui::PruneOptions> m_ui;
    std::vector<std::string> m_metrics;
    std::optional<RankingMetric> m_runMetric;
};

} // namespace cairn::app
