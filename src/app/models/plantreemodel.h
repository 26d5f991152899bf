// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/planlines.h"
#include "app/models/ticks.h"

#include <QAbstractItemModel>

#include <optional>
#include <vector>

namespace cairn::app {

/// A plan by run, with totals, and a check box on each run and on each row that changes.
class PlanTreeModel : public QAbstractItemModel {
    Q_OBJECT

public:
    enum Column { Name, Action, Size, Reasons };
    enum class Runs { All, Own, None };

    PlanTreeModel(const Session& session, std::vector<Path> paths, QObject* parent);

    /// Runs are named from `base`.
    void setPlan(const Preview& plan, const Path& base);
    Ticks& ticks() { return m_ticks; }
    void tick(Runs runs);
    bool hasRunsOfOthers() const;
    /// Of the names, and of the owners.
    std::pair<QString, QString> longestTexts() const;

    Path runAt(const QModelIndex& index) const;
    /// Null for the row of a run.
    const PlanLine* lineAt(const QModelIndex& index) const;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& index) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& = {}) const override { return Reasons + 1; }
    QVariant data(const QModelIndex& index, int role) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

Q_SIGNALS:
    /// The plan on show is out of date.
    void ticksChanged();

private:
    struct Group {
        Path run;
        QString name;
        QString owner;  ///< if that is someone else
        QString remark; ///< why the whole run is passed over
        std::vector<PlanLine> lines;
        QStringList names; ///< of those
        std::size_t changing = 0;
        std::uint64_t bytes = 0; ///< of those that change
    };

    Path runOf(const Path& item) const;
    void complete(Group& group, const Path& base) const;
    const Group& groupAt(const QModelIndex& index) const;
    std::optional<Qt::CheckState> checkStateAt(const QModelIndex& index) const;
    static Cell cellOf(const Group& group, int column);
    Cell cellAt(const QModelIndex& index) const;
    void showTicks();

    const Session& m_session;
    Ticks m_ticks;
    std::vector<Group> m_groups;
};

} // namespace cairn::app
