// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

#include <QStandardItemModel>

namespace cairn::app {

class Session;

/// The session's runs under the folders that lead to them, each with the size of the runs at and beneath it.
/// Rows are inserted as a scan finds them.
class RunTreeModel : public QStandardItemModel {
    Q_OBJECT

public:
    explicit RunTreeModel(Session& session, QObject* parent = nullptr);

    /// Empty for a folder that is no run.
    static Path runAt(const QModelIndex& index);
    /// As it is seen from the session's folder, whether or not it is a run.
    static Path folderAt(const QModelIndex& index);
    QModelIndex indexOf(const Path& run) const;
    std::uint64_t totalBytes() const { return m_totalBytes; }

    /// Beside the charts, a check box says whether a run is on them.
    QVariant data(const QModelIndex& index, int role) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

private:
    struct Node {
        QStandardItem* name = nullptr;
        QStandardItem* size = nullptr;
        Node* parent = nullptr;
        std::uint64_t ownBytes = 0;
        std::uint64_t totalBytes = 0;
    };

    Node& nodeFor(const Path& path);
    void setBytes(Node& node, std::uint64_t bytes);
    void update(const Run& run);
    void remove(const Path& run);
    void reset();

    Session& m_session;
    std::map<Path, Node> m_nodes;
    std::uint64_t m_totalBytes = 0;
    QIcon m_folderIcon;
    QIcon m_runIcon;
    QIcon m_troubleIcon;
};

} // namespace cairn::app
