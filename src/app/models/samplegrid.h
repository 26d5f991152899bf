// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/sample.h"
#include "app/session.h"

#include <QAbstractTableModel>

namespace cairn::app {

/// Samples with a row for each tag, and a column for each checkpoint or step. It is made on a worker.
struct SampleGrid {
    struct Moment {
        QString name;   ///< of the checkpoint, or else the step
        QString detail; ///< its score and marks
        Path checkpoint;
    };

    Path run;
    QStringList tags;
    std::vector<Moment> moments;
    std::map<std::pair<int, int>, Sample> samples; ///< by row and column
    std::size_t total = 0;                         ///< before any were left out
    std::size_t unsavedSteps = 0;                  ///< that have samples and no checkpoint
    bool hasSavedSteps = false;

    /// Null where there is none.
    const Sample* at(int row, int column) const;
};

/// `onlySaved` leaves out the steps that have no checkpoint, unless that would leave nothing.
SampleGrid makeSampleGrid(const Run& run, const SampleList& list, const QString& search, bool onlySaved);

class SampleModel : public QAbstractTableModel {
    Q_OBJECT

public:
    using QAbstractTableModel::QAbstractTableModel;

    const SampleGrid& grid() const { return *m_grid; }
    /// Returns the one that it had.
    std::shared_ptr<const SampleGrid> setGrid(std::shared_ptr<const SampleGrid> grid);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    std::shared_ptr<const SampleGrid> m_grid = std::make_shared<SampleGrid>();
};

} // namespace cairn::app
