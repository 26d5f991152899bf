// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/rowsmodel.h"

#include "app/folderclock.h"
#include "app/strings.h"
#include "base/filesystem.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn::app {
namespace {

QVariant alignmentOf(bool alignsRight)
{
    return int(Qt::AlignVCenter | (alignsRight ? Qt::AlignRight : Qt::AlignLeft));
}

std::vector<std::size_t> orderOf(const Rows& rows, int column, Qt::SortOrder direction)
{
    std::vector<std::size_t> order(rows.count);
    std::iota(order.begin(), order.end(), 0);
    if (column < 0)
        return order;
    struct Key {
        double number;
        std::string text;
    };
    std::vector<Key> keys;
    for (const std::size_t row : order) {
        const Cell cell = rows.cell(row, column);
        keys.push_back({cell.number.value_or(NAN), rows.columns[column].isNumeric ? "" : cell.text.toStdString()});
    }
    std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
        if (std::isnan(keys[a].number) != std::isnan(keys[b].number))
            return std::isnan(keys[b].number);
        if (direction == Qt::DescendingOrder)
            std::swap(a, b);
        return std::isnan(keys[a].number) ? naturalLess(keys[a].text, keys[b].text) : keys[a].number < keys[b].number;
    });
    return order;
}

} // namespace

Cell numberCell(std::optional<double> number)
{
    if (!number)
        return {"–", {}, Tone::Muted};
    // Trailing zeros keep the digits of a column in line.
    const bool padded = std::abs(*number) >= 0.01 && std::abs(*number) < 10 && !wholeNumber(*number);
    return {padded ? QString::number(*number, 'f', 4) : shown(formatNumber(*number, 5)), number,
            std::isfinite(*number) ? Tone::Plain : Tone::Bad, shown(formatNumber(*number, 12))};
}

Cell bytesCell(std::uint64_t bytes)
{
    return {shown(formatBytes(bytes)), double(bytes), Tone::Plain, shown(countOf(bytes, "byte"))};
}

Cell valueCell(const std::optional<Scalar>& value)
{
    if (!value)
        return numberCell({});
    const QString text = shown(formatScalar(*value).substr(0, 2000));
    const auto* number = std::get_if<double>(&*value);
    return {number ? shown(formatNumber(*number, 6)) : text.left(200), {}, Tone::Plain, text};
}

Cell ageCell(Timestamp nanoseconds)
{
    return {shown(formatDuration((folderTime() - nanoseconds) / nanosPerSecond)), -double(nanoseconds), Tone::Muted,
            shown(formatLocalTime(nanoseconds)).left(19).replace('T', ' ')};
}

Cell badgeCell(const QString& text, Tone tone, const QString& toolTip)
{
    return {{}, double(tone), tone, toolTip, {{text, tone}}};
}

void RowsModel::setRows(Rows rows)
{
    beginResetModel();
    const QString sortedBy = m_sortColumn < 0 ? QString() : m_rows.columns[m_sortColumn].title;
    m_rows = std::move(rows);
    const auto same = std::ranges::find(m_rows.columns, sortedBy, &Column::title);
    m_sortColumn = m_sortColumn < 0 || same == m_rows.columns.end() ? -1 : int(same - m_rows.columns.begin());
    adoptOrder(orderOf(m_rows, sortsLater() ? -1 : m_sortColumn, m_sortOrder));
    endResetModel();
    sortLater();
}

void RowsModel::refreshCells()
{
    if (m_rows.count > 0)
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

int RowsModel::rowCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : int(m_rows.count);
}

int RowsModel::columnCount(const QModelIndex& parent) const
{
    return parent.isValid() ? 0 : int(m_rows.columns.size());
}

QVariant RowsModel::data(const QModelIndex& index, int role) const
{
    if (!index.isValid())
        return {};
    return dataOf([&] { return m_rows.cell(m_order[index.row()], index.column()); },
                  m_rows.columns[index.column()].isNumeric, role);
}

QVariant dataOf(const std::function<Cell()>& cell, bool alignsRight, int role)
{
    switch (role) {
    case Qt::DisplayRole:
        return cell().text;
    case Qt::ForegroundRole:
        return theme::color(cell().tone);
    case Qt::TextAlignmentRole:
        return alignmentOf(alignsRight);
    case RowsModel::cellRole:
        return QVariant::fromValue(cell());
    case Qt::ToolTipRole: {
        const Cell made = cell();
        return asToolTip(made.toolTip.isEmpty() ? made.text : made.toolTip);
    }
    case Qt::AccessibleTextRole: {
        const Cell made = cell();
        QStringList parts{made.text};
        for (const Badge& badge : made.badges)
            parts << badge.text;
        return parts.join(' ').trimmed();
    }
    default:
        return {};
    }
}

QVariant RowsModel::headerData(int section, Qt::Orientation orientation, int role) const
{
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const Column& column = m_rows.columns[section];
    if (role == Qt::TextAlignmentRole)
        return alignmentOf(column.isNumeric);
    if (role == Qt::ToolTipRole)
        return asToolTip(column.help);
    return role == Qt::DisplayRole ? column.title : QVariant();
}

void RowsModel::sort(int column, Qt::SortOrder order)
{
    m_sortColumn = column < columnCount() ? column : -1;
    m_sortOrder = order;
    sortLater();
    if (!sortsLater())
        showOrder(orderOf(m_rows, m_sortColumn, m_sortOrder));
}

bool RowsModel::sortsLater() const
{
    constexpr std::size_t mostAtOnce = 2000;
    return m_sorting && m_sortColumn >= 0 && m_rows.count > mostAtOnce;
}

void RowsModel::sortLater()
{
    if (m_sorting)
        m_sorting->abandon();
    if (sortsLater())
        m_sorting->start(
            JobKind::Background,
            [rows = m_rows, column = m_sortColumn, order = m_sortOrder](Job&) { return orderOf(rows, column, order); },
            [this](std::vector<std::size_t> order) { showOrder(std::move(order)); });
}

void RowsModel::showOrder(std::vector<std::size_t> order)
{
    Q_EMIT layoutAboutToBeChanged({}, VerticalSortHint);
    const std::vector<std::size_t> before = std::move(m_order);
    adoptOrder(std::move(order));
    for (const QModelIndex& old : persistentIndexList())
        changePersistentIndex(old, index(m_rowOf[before[old.row()]], old.column()));
    Q_EMIT layoutChanged({}, VerticalSortHint);
}

void RowsModel::adoptOrder(std::vector<std::size_t> order)
{
    m_order = std::move(order);
    m_rowOf.resize(m_order.size());
    for (std::size_t row = 0; row < m_order.size(); ++row)
        m_rowOf[m_order[row]] = int(row);
}

} // namespace cairn::app
