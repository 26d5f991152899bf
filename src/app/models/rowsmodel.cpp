// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/models/rowsmodel.h"

#include "app/strings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cairn::app {
namespace {

QVariant alignmentOf(const Column& column)
{
    return int(Qt::AlignVCenter | (column.isNumeric ? Qt::AlignRight : Qt::AlignLeft));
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

void RowsModel::setRows(Rows rows)
{
    beginResetModel();
    const QString sortedBy = m_sortColumn < 0 ? QString() : m_rows.columns[m_sortColumn].title;
    m_rows = std::move(rows);
    const auto same = std::ranges::find(m_rows.columns, sortedBy, &Column::title);
    m_sortColumn = m_sortColumn < 0 || same == m_rows.columns.end() ? -1 : int(same - m_rows.columns.begin());
    arrange();
    endResetModel();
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
    const auto cell = [&] { return m_rows.cell(m_order[index.row()], index.column()); };
    switch (role) {
    case Qt::DisplayRole:
        return cell().text;
    case Qt::ForegroundRole:
        return theme::color(cell().tone);
    case Qt::TextAlignmentRole:
        return alignmentOf(m_rows.columns[index.column()]);
    case badgesRole:
        return QVariant::fromValue(cell().badges);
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
        return alignmentOf(column);
    if (role == Qt::ToolTipRole)
        return asToolTip(column.help);
    return role == Qt::DisplayRole ? column.title : QVariant();
}

void RowsModel::sort(int column, Qt::SortOrder order)
{
    Q_EMIT layoutAboutToBeChanged({}, VerticalSortHint);
    const std::vector<std::size_t> before = m_order;
    m_sortColumn = column < columnCount() ? column : -1;
    m_sortOrder = order;
    arrange();
    for (const QModelIndex& old : persistentIndexList())
        changePersistentIndex(old, index(m_rowOf[before[old.row()]], old.column()));
    Q_EMIT layoutChanged({}, VerticalSortHint);
}

void RowsModel::arrange()
{
    m_order.resize(m_rows.count);
    std::iota(m_order.begin(), m_order.end(), 0);
    if (m_sortColumn >= 0) {
        struct Key {
            double number;
            std::string text;
        };
        std::vector<Key> keys;
        for (const std::size_t row : m_order) {
            const Cell cell = m_rows.cell(row, m_sortColumn);
            keys.push_back(
                {cell.number.value_or(NAN), m_rows.columns[m_sortColumn].isNumeric ? "" : cell.text.toStdString()});
        }
        std::ranges::stable_sort(m_order, [&](std::size_t a, std::size_t b) {
            if (std::isnan(keys[a].number) != std::isnan(keys[b].number))
                return std::isnan(keys[b].number);
            if (m_sortOrder == Qt::DescendingOrder)
                std::swap(a, b);
            return std::isnan(keys[a].number) ? naturalLess(keys[a].text, keys[b].text)
                                              : keys[a].number < keys[b].number;
        });
    }
    m_rowOf.resize(m_order.size());
    for (std::size_t row = 0; row < m_order.size(); ++row)
        m_rowOf[m_order[row]] = int(row);
}

} // namespace cairn::app
