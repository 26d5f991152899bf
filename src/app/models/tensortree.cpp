// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/tensortree.h"

#include "api/values/filenames.h"
#include "app/strings.h"

#include <algorithm>
#include <utility>

namespace cairn::app {
namespace {

using Node = TensorTree::Node;

constexpr std::size_t mostChildren = 500;
constexpr std::size_t deepest = 24;

/// Split at slashes and dots, each part with the separator before it. The name of a file stays whole.
std::vector<std::string_view> partsOf(std::string_view name)
{
    std::vector<std::string_view> parts;
    while (parts.size() < deepest) {
        const std::size_t slash = name.find('/', 1);
        const bool isFile = slash != std::string_view::npos && hasCheckpointExtension(name.substr(0, slash));
        const std::size_t end = isFile ? slash : name.find_first_of("./", 1);
        if (end == std::string_view::npos)
            break;
        parts.push_back(name.substr(0, end));
        name.remove_prefix(end);
    }
    parts.push_back(name);
    return parts;
}

void splitCrowd(std::vector<Node>& nodes, std::size_t index)
{
    while (nodes[index].children.size() > mostChildren) {
        const std::vector<std::size_t> crowd = std::exchange(nodes[index].children, {});
        for (std::size_t first = 0; first < crowd.size(); first += mostChildren) {
            const std::size_t end = std::min(first + mostChildren, crowd.size());
            nodes[index].children.push_back(nodes.size());
            Node range{fmt::format("[{}–{}]", first + 1, end)};
            range.children.assign(crowd.begin() + std::ptrdiff_t(first), crowd.begin() + std::ptrdiff_t(end));
            nodes.push_back(std::move(range));
        }
    }
}

/// Joins chains, splits crowds, and fills in the parents and the sums.
void finish(std::vector<Node>& nodes, std::size_t index)
{
    while (index > 0 && nodes[index].children.size() == 1 && !nodes[index].label.starts_with('[')) {
        Node only = std::move(nodes[nodes[index].children[0]]);
        nodes[index].label += only.label;
        nodes[index].tensor = only.tensor;
        nodes[index].children = std::move(only.children);
    }
    if (nodes[index].label.find_first_of("./") == 0)
        nodes[index].label.erase(0, 1);
    splitCrowd(nodes, index);
    if (const TensorSummary* tensor = nodes[index].tensor)
        std::tie(nodes[index].tensors, nodes[index].elements, nodes[index].bytes) =
            std::tuple(1, tensor->elements, tensor->bytes);
    for (std::size_t row = 0; row < nodes[index].children.size(); ++row) {
        const std::size_t child = nodes[index].children[row];
        finish(nodes, child);
        nodes[child].parent = index;
        nodes[child].row = int(row);
        for (const auto field : {&Node::tensors, &Node::elements, &Node::bytes})
            nodes[index].*field += nodes[child].*field;
    }
}

Cell cellOf(const Node& node, int column)
{
    const TensorSummary* tensor = node.tensor;
    switch (column) {
    case 0:
        return {node.label.empty() ? TensorTreeModel::tr("(the whole file)") : shown(node.label),
                {},
                Tone::Plain,
                tensor ? shown(tensor->name) : shown(countOf(node.tensors, "tensor"))};
    case 1:
        return {tensor ? shapeText(tensor->shape) : QString()};
    case 2:
        return {tensor ? shown(tensor->dtype).replace("float", "f").replace("uint", "u").replace("int", "i")
                       : QString(),
                {},
                Tone::Muted,
                tensor ? shown(tensor->dtype) : QString()};
    case 3:
        return {compactCount(node.elements), {}, Tone::Muted, shown(countOf(node.elements, "element"))};
    default:
        return {shown(formatBytes(node.bytes)), {}, Tone::Muted};
    }
}

} // namespace

TensorTree makeTensorTree(std::shared_ptr<const Inspection> inspection, const std::string& filter)
{
    TensorTree tree{std::move(inspection)};
    const std::string lowerFilter = lowered(filter);
    const std::vector<std::string_view> words = split(lowerFilter, ' ');
    std::map<std::pair<std::size_t, std::string_view>, std::size_t> groups;
    std::vector<std::reference_wrapper<const TensorSummary>> ordered(tree.inspection->tensors.begin(),
                                                                     tree.inspection->tensors.end());
    std::ranges::stable_partition(ordered, [](const TensorSummary& tensor) { return tensor.role == Role::Weights; });
    for (const TensorSummary& tensor : ordered) {
        if (const std::string name = lowered(tensor.name);
            !std::ranges::all_of(words, [&](std::string_view word) { return contains(name, word); }))
            continue;
        const std::vector<std::string_view> parts = partsOf(tensor.name);
        std::size_t parent = 0;
        for (const std::string_view& part : parts) {
            const bool isLeaf = &part == &parts.back();
            const std::size_t index =
                isLeaf ? tree.nodes.size() : groups.try_emplace({parent, part}, tree.nodes.size()).first->second;
            if (index == tree.nodes.size()) {
                tree.nodes.push_back({.label = std::string(part), .tensor = isLeaf ? &tensor : nullptr});
                tree.nodes[parent].children.push_back(index);
            }
            parent = index;
        }
    }
    finish(tree.nodes, 0);
    return tree;
}

QString compactCount(std::uint64_t count)
{
    auto value = double(count);
    int unit = -1;
    for (; value >= 999.5 && unit < 3; ++unit)
        value /= 1000;
    return unit < 0 ? QString::number(count) : QString::number(value, 'f', value < 9.95 ? 1 : 0) + "kMBT"[unit];
}

QString shapeText(const Shape& shape)
{
    return shape.empty() ? TensorTreeModel::tr("scalar")
                         : shown(formatShape(shape)).mid(1).chopped(1).replace(", ", "×");
}

std::shared_ptr<const TensorTree> TensorTreeModel::setTree(std::shared_ptr<const TensorTree> tree)
{
    beginResetModel();
    m_tree.swap(tree);
    endResetModel();
    return tree;
}

QModelIndex TensorTreeModel::index(int row, int column, const QModelIndex& parent) const
{
    return hasIndex(row, column, parent) ? createIndex(row, column, nodeAt(parent).children[row]) : QModelIndex();
}

QModelIndex TensorTreeModel::indexOf(const std::string& name) const
{
    const auto found = std::ranges::find_if(
        m_tree->nodes, [&](const Node& node) { return node.tensors > 0 && node.tensor && node.tensor->name == name; });
    return found == m_tree->nodes.end() ? QModelIndex()
                                        : createIndex(found->row, 0, quintptr(found - m_tree->nodes.begin()));
}

QModelIndex TensorTreeModel::parent(const QModelIndex& child) const
{
    const std::size_t above = nodeAt(child).parent;
    return above == 0 ? QModelIndex() : createIndex(m_tree->nodes[above].row, 0, above);
}

int TensorTreeModel::rowCount(const QModelIndex& parent) const
{
    return parent.column() > 0 ? 0 : int(nodeAt(parent).children.size());
}

int TensorTreeModel::columnCount(const QModelIndex&) const
{
    return 5;
}

QVariant TensorTreeModel::data(const QModelIndex& index, int role) const
{
    return index.isValid() ? dataOf([&] { return cellOf(nodeAt(index), index.column()); }, index.column() > 0, role)
                           : QVariant();
}

QVariant TensorTreeModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    const QStringList titles{tr("Name"), tr("Shape"), tr("Dtype"), tr("Params"), tr("Size")};
    if (orientation != Qt::Horizontal || (role != Qt::DisplayRole && role != Qt::TextAlignmentRole))
        return {};
    return dataOf([&] { return Cell{titles.value(section)}; }, section > 0, role);
}

} // namespace cairn::app
