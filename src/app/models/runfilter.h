// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/runfacts.h"

namespace cairn::app {

/// `lr<0.01 optimizer=adam damaged`: a run must meet each comparison, and have each other word among its facts.
/// A name is that of a parameter or its end, or else of a metric, which stands for its best value or its last.
/// `owner` is the run's, and `written` and `read` are ages, as in `written>30d`.
class RunFilter {
public:
    explicit RunFilter(const QString& text);

    bool passes(const RunSummary& run, const QString& name, const HealthCounts& health) const;
    /// The first that is compared, and that no run has; empty if there is none.
    QString unknownName(const RunSummaries& runs) const;

private:
    struct Condition {
        std::string name;
        QString relation;
        QString value;

        bool holdsFor(const Run& run) const;
    };

    std::vector<Condition> m_conditions;
    QStringList m_words;
};

} // namespace cairn::app
