// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/plantreemodel.h"

#include <QTreeView>

#include <map>
#include <vector>

namespace cairn::app {

/// Shows a PlanTreeModel. It cuts no name, and keeps its place when the plan is made again.
class PlanTree : public QTreeView {
    Q_OBJECT

public:
    PlanTree(const Session& session, std::vector<Path> paths, QWidget* parent);

    PlanTreeModel& plan() const { return *m_model; }
    /// Until the user goes to a row, that of `plotted` is marked.
    void setPlan(const Preview& plan, const Path& base, const Path& plotted);
    /// That of a run stands for all its rows.
    std::vector<PlanItem> selectedItems() const;

Q_SIGNALS:
    /// The user has gone to a row. `item` is empty for that of a run.
    void visited(const cairn::Path& run, const cairn::Path& item);

private:
    Path itemAt(const QModelIndex& index) const;
    void fitColumns();

    PlanTreeModel* m_model;
    std::map<Path, bool> m_expanded; ///< as the user left them
    bool m_isRenewing = false;
};

} // namespace cairn::app
