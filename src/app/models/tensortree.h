// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/inspection.h"
#include "app/models/rowsmodel.h"

namespace cairn::app {

/// The tensors of a checkpoint under the parts of their names. It is made on a worker.
struct TensorTree {
    struct Node {
        std::string label;
        std::size_t parent = 0;
        int row = 0;
        std::vector<std::size_t> children;
        const TensorSummary* tensor = nullptr;
        std::uint64_t tensors = 0; ///< at and beneath it, like the next two
        std::uint64_t elements = 0;
        std::uint64_t bytes = 0;
    };

    std::shared_ptr<const Inspection> inspection;
    std::vector<Node> nodes{1}; ///< the first is the root
};

/// Of the tensors whose names have every word of `filter`, weights first. A chain of only children is one node, and a
/// crowd of children is split into ranges, so that opening a node is always quick.
TensorTree makeTensorTree(std::shared_ptr<const Inspection> inspection, const std::string& filter);

class TensorTreeModel : public QAbstractItemModel {
    Q_OBJECT

public:
    using QAbstractItemModel::QAbstractItemModel;

    /// Returns the tree that it had, which may be slow to free.
    std::shared_ptr<const TensorTree> setTree(std::shared_ptr<const TensorTree> tree);
    /// Null for a group.
    const TensorSummary* tensorAt(const QModelIndex& index) const { return nodeAt(index).tensor; }
    /// Invalid if there is no tensor of that name.
    QModelIndex indexOf(const std::string& name) const;
    std::uint64_t tensorCount() const { return m_tree->nodes[0].tensors; }

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    const TensorTree::Node& nodeAt(const QModelIndex& index) const { return m_tree->nodes[index.internalId()]; }

    std::shared_ptr<const TensorTree> m_tree = std::make_shared<TensorTree>();
};

/// "4.9k", "1.3M", "7B"
QString compactCount(std::uint64_t count);
/// "64×8", or "scalar"
QString shapeText(const Shape& shape);

} // namespace cairn::app
