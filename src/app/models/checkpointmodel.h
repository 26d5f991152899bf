// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "app/models/rowsmodel.h"

namespace cairn::app {

class Session;

/// The checkpoints of the session's current run.
class CheckpointModel : public RowsModel {
    Q_OBJECT

public:
    static constexpr int stepColumn = 1;
    static constexpr int epochColumn = 2;
    static constexpr int firstMetricColumn = 3;

    explicit CheckpointModel(const Session& session, QObject* parent = nullptr);

    const Checkpoint& checkpointAt(int row) const { return m_data->run.checkpoints[sourceRow(row)]; }
    /// Invalid if there is no such checkpoint.
    QModelIndex indexOf(const Path& checkpoint) const;

    enum class Worth { Always, IfThereIsRoom, OnRequest };
    Worth worthOf(int column) const;

private:
    void load();
    Cell cell(const Run& run, const std::vector<std::string>& metrics, std::size_t row, int column) const;
    static Cell nameCell(const Run& run, const Checkpoint& checkpoint);

    const Session& m_session;
    std::shared_ptr<const RunData> m_data;
    std::vector<std::string> m_metrics;
    std::map<Path, std::size_t> m_indexByPath;
};

/// A checkpoint's path within its run, without a folder that all of them share.
QString displayName(const Run& run, const Checkpoint& checkpoint);

} // namespace cairn::app
