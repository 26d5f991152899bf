// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/comparison.h"
#include "app/models/comparisonrows.h"
#include "app/session.h"

#include <QWidget>

namespace Ui {
class ComparePage;
}

namespace cairn::app {

class TableView;

/// How two checkpoints differ, and how a whole run moved.
class ComparePage : public QWidget {
    Q_OBJECT

public:
    explicit ComparePage(QWidget* parent = nullptr);
    ~ComparePage() override;

    void attach(Session& session);
    /// Brings the page forward, and fills it as soon as it can.
    void compare(const Path& a, const Path& b);
    /// The one on show.
    TableView& table() const;

private:
    struct Compared {
        std::shared_ptr<const Comparison> comparison;
        std::vector<LayerChange> layers;
    };

    Side sideOf(const Path& checkpoint, const Path& other) const;
    void explain(const QString& text);
    void offer();
    void leadWithMetrics(bool leads);
    bool spansRuns() const { return m_a.run != m_b.run; }
    void present(Result<Compared> result);
    void fillTables();
    void showHistograms();

    std::unique_ptr<Ui::ComparePage> m_ui;
    Session* m_session = nullptr;
    std::optional<LatestJob> m_comparing;
    std::optional<LatestJob> m_filtering;
    std::optional<LatestJob> m_counting;
    Side m_a;
    Side m_b;
    std::pair<Path, Path> m_offered;
    std::shared_ptr<const Comparison> m_comparison;
};

} // namespace cairn::app
