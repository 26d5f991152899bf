// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/runtreemodel.h"

#include "app/session.h"
#include "app/strings.h"

#include <algorithm>
#include <utility>

namespace cairn::app {
namespace {

constexpr int pathRole = Qt::UserRole; // as bytes, since a path need not be valid text
constexpr int orderRole = Qt::UserRole + 1;
constexpr int folderRole = Qt::UserRole + 2;

/// Pads what follows "0.", so that `lr0.003` comes before `lr0.01`.
std::string orderKeyOf(const std::string& name)
{
    constexpr std::size_t places = 12;
    std::string key;
    for (std::size_t i = 0; i < name.size();) {
        key += name[i++];
        const bool opensFraction = key.ends_with("0.") && (i == 2 || !isDigit(name[i - 3]));
        const std::size_t end = opensFraction ? std::min(name.find_first_not_of("0123456789", i), name.size()) : i;
        if (end > i)
            key += fmt::format("{:0<{}}", name.substr(i, end - i), places);
        i = end;
    }
    return key;
}

} // namespace

RunTreeModel::RunTreeModel(Session& session, QObject* parent)
    : QStandardItemModel(0, 2, parent)
    , m_session(session)
    , m_folderIcon(theme::icon("open", Tone::Muted))
    , m_runIcon(theme::icon("run", Tone::Accent))
    , m_troubleIcon(theme::icon("warning", Tone::Warning))
{
    connect(&session, &Session::folderChanged, this, &RunTreeModel::reset);
    connect(&session, &Session::runUpdated, this, &RunTreeModel::update);
    connect(&session, &Session::runRemoved, this, &RunTreeModel::remove);
}

QVariant RunTreeModel::data(const QModelIndex& index, int role) const
{
    if (role == Qt::ForegroundRole && index.column() == 1)
        return theme::colors().muted;
    const Sweep& sweep = m_session.sweep();
    if (role == Qt::ForegroundRole && sweep.highlighted().contains(runAt(index)))
        return theme::color(Tone::Accent);
    if (m_session.page() == Page::Charts && index.column() == 0
        && (role == Qt::CheckStateRole || role == Qt::DecorationRole)) {
        const Path run = runAt(index);
        if (role == Qt::CheckStateRole && !run.empty())
            return sweep.choices().hiddenRuns.contains(run) ? Qt::Unchecked : Qt::Checked;
        if (const auto ink = sweep.inks().find(run); ink != sweep.inks().end())
            return theme::icon("dot", [own = ink->second] { return own.color(); });
    } else if (role == Qt::DecorationRole && index.column() == 0 && !m_session.overlays().empty()) {
        if (const Path run = runAt(index); m_session.overlays().contains(run) || run == m_session.currentRunPath())
            return theme::icon("dot", [color = m_session.colorIndexOf(run)] { return theme::curveColor(color); });
    }
    return QStandardItemModel::data(index, role);
}

bool RunTreeModel::setData(const QModelIndex& index, const QVariant& value, int role)
{
    if (role != Qt::CheckStateRole || runAt(index).empty())
        return QStandardItemModel::setData(index, value, role);
    m_session.sweep().setShown({runAt(index)}, value.toInt() == Qt::Checked);
    return true;
}

Path RunTreeModel::runAt(const QModelIndex& index)
{
    return index.siblingAtColumn(0).data(pathRole).toByteArray().toStdString();
}

Path RunTreeModel::folderAt(const QModelIndex& index)
{
    return index.siblingAtColumn(0).data(folderRole).toByteArray().toStdString();
}

QModelIndex RunTreeModel::indexOf(const Path& run) const
{
    const auto found = m_nodes.find(m_session.shownPathOf(run));
    return found == m_nodes.end() ? QModelIndex() : found->second.name->index();
}

RunTreeModel::Node& RunTreeModel::nodeFor(const Path& path)
{
    if (const auto found = m_nodes.find(path); found != m_nodes.end())
        return found->second;
    const Path above = path.parent_path();
    Node* parent = isWithin(above, m_session.folder()) && above != m_session.folder() ? &nodeFor(above) : nullptr;
    Node& node = m_nodes[path] = {new QStandardItem(m_folderIcon, shown(nameOf(path))), new QStandardItem, parent};
    node.name->setData(QByteArray::fromStdString(path.native()), folderRole);
    node.name->setSelectable(false);
    node.size->setSelectable(false);
    node.size->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);

    QStandardItem* holder = parent ? parent->name : invisibleRootItem();
    int row = holder->rowCount();
    const std::string order = orderKeyOf(nameOf(path));
    node.name->setData(QByteArray::fromStdString(order), orderRole);
    while (row > 0 && naturalLess(order, holder->child(row - 1)->data(orderRole).toByteArray().toStdString()))
        --row;
    holder->insertRow(row, {node.name, node.size});
    return node;
}

void RunTreeModel::setBytes(Node& node, std::uint64_t bytes)
{
    const std::uint64_t before = std::exchange(node.ownBytes, bytes);
    m_totalBytes += bytes - before;
    for (Node* level = &node; level; level = level->parent) {
        level->totalBytes += bytes - before;
        level->size->setText(shown(formatBytes(level->totalBytes)));
    }
}

void RunTreeModel::update(const Run& run)
{
    Node& node = nodeFor(m_session.shownPathOf(run.path));
    QStringList remarks;
    const auto damaged = std::ranges::count_if(
        run.checkpoints, [](const Checkpoint& c) { return verdictOf(c.findings) == Verdict::Corrupt; });
    if (damaged > 0)
        remarks << shown(countOf(damaged, "damaged checkpoint"));
    if (!run.leftovers.empty())
        remarks << shown(countOf(run.leftovers.size(), "leftover"));
    if (!run.orphans.empty())
        remarks << shown(countOf(run.orphans.size(), "orphaned pack"));
    if (!run.problems.empty())
        remarks << shown(run.problems[0].text());
    node.name->setIcon(remarks.isEmpty() ? m_runIcon : m_troubleIcon);
    node.name->setToolTip(asToolTip(
        (QStringList{shown(run.path.native()), tr("Owned by %1").arg(shown(run.user))} + remarks).join('\n')));
    node.name->setData(QByteArray::fromStdString(run.path.native()), pathRole);
    node.name->setSelectable(true);
    node.name->setFlags(node.name->flags() | Qt::ItemIsUserCheckable);
    node.size->setSelectable(true);
    setBytes(node, run.bytesOnDisk());
}

void RunTreeModel::remove(const Path& run)
{
    const Path place = m_session.shownPathOf(run);
    Node& node = nodeFor(place);
    setBytes(node, 0);
    node.name->setData({}, pathRole);
    node.name->setIcon(m_folderIcon);
    for (auto empty = m_nodes.find(place); empty != m_nodes.end();) {
        QStandardItem* item = empty->second.name;
        if (item->hasChildren() || item->data(pathRole).isValid())
            break;
        const Path above = empty->first.parent_path();
        m_nodes.erase(empty);
        removeRow(item->row(), item->index().parent());
        empty = m_nodes.find(above);
    }
}

void RunTreeModel::reset()
{
    m_nodes.clear();
    m_totalBytes = 0;
    setRowCount(0);
}

} // namespace cairn::app
