// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QHeaderView>
#include <QStyledItemDelegate>

namespace cairn::app {

inline constexpr int cellMargin = 7;

/// Draws a Cell: its text in its own colour, selected or not, and its badges, bar or sparkline.
class CellDelegate final : public QStyledItemDelegate {
public:
    explicit CellDelegate(QObject* parent, int margin = cellMargin);

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    int m_margin;
};

/// Headings that line up with their cells. The sort arrow sits beside the title, on its inner side.
class CellHeader final : public QHeaderView {
public:
    static constexpr int arrowSize = 11;

    explicit CellHeader(QWidget* parent, int margin = cellMargin);

protected:
    void paintSection(QPainter* painter, const QRect& area, int section) const override;

private:
    int m_margin;
};

} // namespace cairn::app
