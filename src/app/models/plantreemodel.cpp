// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/plantreemodel.h"

#include "app/strings.h"

#include <QFont>

#include <algorithm>
#include <map>

namespace cairn::app {
namespace {

constexpr qsizetype longestName = 44;

/// By name, so that a row stays where it is when it is unticked. A part stays after its checkpoint.
std::vector<PlanLine> inOrderOfNames(std::vector<PlanLine> lines)
{
    std::vector<std::pair<std::string_view, std::size_t>> order;
    for (std::size_t i = 0; i < lines.size(); ++i)
        order.emplace_back(lines[i].kind == PlanLine::Kind::Part && i > 0
                               ? order.back().first
                               : std::string_view(lines[i].item.path.native()),
                           i);
    std::ranges::stable_sort(order, naturalLess, [](const auto& entry) { return entry.first; });
    std::vector<PlanLine> ordered;
    ordered.reserve(lines.size());
    for (const auto& [name, index] : order)
        ordered.push_back(std::move(lines[index]));
    return ordered;
}

} // namespace

PlanTreeModel::PlanTreeModel(const Session& session, std::vector<Path> paths, QObject* parent)
    : QAbstractItemModel(parent)
    , m_session(session)
    , m_ticks(session, std::move(paths))
{
}

Path PlanTreeModel::runOf(const Path& item) const
{
    for (Path folder = item; folder.has_relative_path(); folder = folder.parent_path()) {
        if (m_session.runs().contains(folder))
            return folder;
    }
    return item.parent_path();
}

void PlanTreeModel::setPlan(const Preview& plan, const Path& base)
{
    std::map<std::string, Group> byRun;
    Group* group = nullptr;
    for (PlanLine& line : linesOf(plan)) {
        if (!group || line.kind != PlanLine::Kind::Part) {
            const Path run = runOf(line.item.path);
            group = &byRun[run.native()];
            group->run = run;
        }
        if (line.item.path == group->run && line.kind == PlanLine::Kind::Stays)
            group->remark = line.item.reasons.empty() || line.item.reasons[0].why == Why::OutOfScope
                                ? tr("left alone")
                                : shown(describe(line.item.reasons));
        else
            group->lines.push_back(std::move(line));
    }

    beginResetModel();
    m_groups.clear();
    for (auto& [run, each] : byRun)
        complete(m_groups.emplace_back(std::move(each)), base);
    std::ranges::sort(m_groups, naturalLess, [](const Group& each) { return std::string_view(each.run.native()); });
    QStringList names;
    std::ranges::transform(m_groups, std::back_inserter(names), &Group::name);
    names = withoutSharedEnds(std::move(names), longestName);
    for (qsizetype i = 0; i < names.size(); ++i)
        m_groups[i].name = names[i];
    endResetModel();
}

void PlanTreeModel::complete(Group& group, const Path& base) const
{
    group.name = nameFrom(m_session.shownPathOf(group.run), base);
    if (const auto run = m_session.runs().find(group.run); run != m_session.runs().end() && !run->second->isOwn)
        group.owner = shown(run->second->user);
    group.lines = inOrderOfNames(std::move(group.lines));
    for (const PlanLine& line : group.lines) {
        group.names << nameFrom(line.item.path, group.run);
        group.changing += line.kind == PlanLine::Kind::Changes ? 1 : 0;
        group.bytes += line.kind == PlanLine::Kind::Changes ? line.item.bytes : 0;
    }
    group.names = withoutSharedEnds(std::move(group.names), longestName);
}

bool PlanTreeModel::hasRunsOfOthers() const
{
    return std::ranges::any_of(m_groups, [](const Group& group) { return !group.owner.isEmpty(); });
}

std::pair<QString, QString> PlanTreeModel::longestTexts() const
{
    const auto isShorter = [](const QString& one, const QString& other) { return one.size() < other.size(); };
    QString name;
    QString owner;
    for (const Group& group : m_groups) {
        name = std::max(name, group.name, isShorter);
        owner = std::max(owner, group.owner, isShorter);
        for (const QString& each : group.names)
            name = std::max(name, each, isShorter);
    }
    return {name, owner};
}

void PlanTreeModel::tick(Runs runs)
{
    for (const Group& group : m_groups)
        m_ticks.setRun(group.run, runs == Runs::All || (runs == Runs::Own && group.owner.isEmpty()));
    showTicks();
}

void PlanTreeModel::showTicks()
{
    if (!m_groups.empty())
        Q_EMIT dataChanged(index(0, Name), index(rowCount() - 1, Name), {Qt::CheckStateRole});
    Q_EMIT ticksChanged();
}

// The id of a line's index is one more than the row of its run, and that of a run's is 0.

const PlanTreeModel::Group& PlanTreeModel::groupAt(const QModelIndex& index) const
{
    return m_groups[index.internalId() == 0 ? std::size_t(index.row()) : index.internalId() - 1];
}

Path PlanTreeModel::runAt(const QModelIndex& index) const
{
    return index.isValid() ? groupAt(index).run : Path();
}

const PlanLine* PlanTreeModel::lineAt(const QModelIndex& index) const
{
    return index.isValid() && index.internalId() > 0 ? &groupAt(index).lines[index.row()] : nullptr;
}

QModelIndex PlanTreeModel::index(int row, int column, const QModelIndex& parent) const
{
    return hasIndex(row, column, parent) ? createIndex(row, column, parent.isValid() ? quintptr(parent.row()) + 1 : 0)
                                         : QModelIndex();
}

QModelIndex PlanTreeModel::parent(const QModelIndex& index) const
{
    return lineAt(index) ? createIndex(int(index.internalId()) - 1, 0, quintptr(0)) : QModelIndex();
}

int PlanTreeModel::rowCount(const QModelIndex& parent) const
{
    if (!parent.isValid())
        return int(m_groups.size());
    return lineAt(parent) || parent.column() > 0 ? 0 : int(groupAt(parent).lines.size());
}

std::optional<Qt::CheckState> PlanTreeModel::checkStateAt(const QModelIndex& index) const
{
    if (!index.isValid() || index.column() != Name)
        return std::nullopt;
    const Group& group = groupAt(index);
    const PlanLine* line = lineAt(index);
    const auto isTicked = [this](const PlanLine& each) { return m_ticks.hasItem(each.item.path); };
    if (!m_ticks.hasRun(group.run))
        return line ? std::nullopt : std::optional(Qt::Unchecked);
    if (!line)
        return std::ranges::all_of(group.lines, isTicked) ? Qt::Checked : Qt::PartiallyChecked;
    if (!isTicked(*line))
        return Qt::Unchecked;
    return line->kind == PlanLine::Kind::Changes ? std::optional(Qt::Checked) : std::nullopt;
}

Cell PlanTreeModel::cellOf(const Group& group, int column)
{
    if (column == Name)
        return {group.name, {}, Tone::Plain, shown(group.run.native())};
    if (column == Action)
        return group.owner.isEmpty()
                   ? Cell()
                   : badgeCell(group.owner, Tone::Warning, tr("This run belongs to %1").arg(group.owner));
    if (column == Size)
        return group.changing > 0 ? bytesCell(group.bytes) : Cell();
    if (!group.remark.isEmpty() || group.changing == 0)
        return {group.remark.isEmpty() ? tr("nothing changes") : group.remark, {}, Tone::Muted, group.remark};
    const auto staying = std::ranges::count(group.lines, PlanLine::Kind::Stays, &PlanLine::kind);
    return {staying > 0 ? tr("%1 of %2").arg(group.changing).arg(shown(countOf(group.changing + staying, "item")))
                        : shown(countOf(group.changing, "item"))};
}

Cell PlanTreeModel::cellAt(const QModelIndex& index) const
{
    const PlanLine* line = lineAt(index);
    if (!line)
        return cellOf(groupAt(index), index.column());
    if (index.column() == Name)
        return {groupAt(index).names[index.row()],
                {},
                line->kind == PlanLine::Kind::Changes ? Tone::Plain : Tone::Muted,
                shown(line->item.path.native())};
    if (index.column() == Action)
        return line->actionCell();
    return index.column() == Size ? line->sizeCell() : line->whyCell();
}

QVariant PlanTreeModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    if (role == Qt::CheckStateRole) {
        const auto state = checkStateAt(index);
        return state ? QVariant(*state) : QVariant();
    }
    if (role == Qt::FontRole && !lineAt(index) && index.column() != Reasons) {
        QFont strong;
        strong.setWeight(QFont::DemiBold);
        return strong;
    }
    return dataOf([&] { return cellAt(index); }, index.column() == Size, role);
}

bool PlanTreeModel::setData(const QModelIndex& index, const QVariant& value, int role)
{
    if (role != Qt::CheckStateRole || !checkStateAt(index))
        return false;
    if (const PlanLine* line = lineAt(index))
        m_ticks.setItem(line->item.path, value.toInt() == Qt::Checked);
    else
        m_ticks.setRun(runAt(index), value.toInt() == Qt::Checked);
    Q_EMIT dataChanged(index, index, {Qt::CheckStateRole});
    showTicks();
    return true;
}

Qt::ItemFlags PlanTreeModel::flags(const QModelIndex& index) const
{
    return QAbstractItemModel::flags(index).setFlag(Qt::ItemIsUserCheckable, checkStateAt(index).has_value());
}

QVariant PlanTreeModel::headerData(int section, Qt::Orientation, int role) const
{
    if (role == Qt::TextAlignmentRole)
        return int(Qt::AlignVCenter | (section == Size ? Qt::AlignRight : Qt::AlignLeft));
    if (role == Qt::ToolTipRole)
        return QStringList{tr("Untick a run or a row to leave it alone"), tr("What happens to it"),
                           tr("As it is now; for a run, of all that changes"), tr("The reasons, or what it becomes")}
            .value(section);
    return role == Qt::DisplayRole ? QStringList{tr("Item"), tr("Action"), tr("Size"), tr("Why")}.value(section)
                                   : QVariant();
}

} // namespace cairn::app
