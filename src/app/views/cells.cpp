// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/cells.h"

#include "app/models/rowsmodel.h"

#include <QPainter>

#include <algorithm>
#include <cmath>

namespace cairn::app {
namespace {

constexpr int badgePadding = 7;
constexpr int badgeGap = 6;
constexpr int barWidth = 34;
constexpr int sparklineWidth = 84;

QFont badgeFont()
{
    QFont font = theme::smallFont();
    font.setWeight(QFont::Medium);
    return font;
}

int widthOf(const Badge& badge)
{
    return QFontMetrics(badgeFont()).horizontalAdvance(badge.text) + 2 * badgePadding;
}

int widthBesideText(const Cell& cell)
{
    int width = (cell.bar ? barWidth + badgeGap : 0) + (cell.sparkline.isEmpty() ? 0 : sparklineWidth);
    for (const Badge& badge : cell.badges)
        width += widthOf(badge) + badgeGap;
    return width;
}

void drawBar(QPainter& painter, const QRect& area, double share)
{
    const QRectF track(area.right() - barWidth, area.center().y() - 1.5, barWidth, 5);
    painter.setPen(Qt::NoPen);
    painter.setBrush(theme::colors().border);
    painter.drawRoundedRect(track, 2.5, 2.5);
    painter.setBrush(theme::colors().muted);
    painter.drawRoundedRect(QRectF(track.topLeft(), QSizeF(std::max(barWidth * share, 2.0), 5)), 2.5, 2.5);
}

/// What is not finite runs along the top, in red.
void drawSparkline(QPainter& painter, const QRectF& area, const QList<QPointF>& points)
{
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const QPointF point : points) {
        low = std::isfinite(point.y()) ? std::min(low, point.y()) : low;
        high = std::isfinite(point.y()) ? std::max(high, point.y()) : high;
    }
    const double length = std::max(points.last().x() - points.first().x(), 1e-9);
    const auto place = [&](QPointF point) {
        const double share = high > low ? (point.y() - low) / (high - low) : 0.5;
        return QPointF(area.left() + area.width() * (point.x() - points.first().x()) / length,
                       area.bottom() - area.height() * (std::isfinite(point.y()) && std::isfinite(share) ? share : 1));
    };
    for (qsizetype i = 0; i < points.size(); ++i) {
        const QColor ink = std::isfinite(points[i].y()) ? theme::curveColor(0) : theme::color(Tone::Bad);
        painter.setPen(QPen(ink, 1.3, Qt::SolidLine, Qt::RoundCap));
        painter.drawLine(place(points[i > 0 ? i - 1 : 0]), place(points[i]));
    }
}

} // namespace

CellDelegate::CellDelegate(QObject* parent, int margin)
    : QStyledItemDelegate(parent)
    , m_margin(margin)
{
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    option.widget->style()->drawPrimitive(QStyle::PE_PanelItemViewItem, &option, painter, option.widget);
    const auto cell = index.data(RowsModel::cellRole).value<Cell>();
    const QRect area = option.rect.adjusted(m_margin, 0, -m_margin, 0);
    // The end of a name and the start of a sentence say the most.
    const Qt::TextElideMode elide = index.column() == 0 ? option.textElideMode : Qt::ElideRight;
    QString text = option.fontMetrics.elidedText(cell.text, elide, area.width() - widthBesideText(cell));
    if (elide == Qt::ElideLeft && text.startsWith(u'…') && text.contains('/'))
        text = u'…' + text.mid(text.indexOf('/')); // no half words

    painter->save();
    painter->setClipRect(option.rect);
    painter->setFont(option.font);
    painter->setPen(theme::color(cell.tone));
    painter->drawText(area.adjusted(0, 0, cell.bar ? -barWidth - badgeGap : 0, 0),
                      index.data(Qt::TextAlignmentRole).toInt(), text);
    painter->setRenderHint(QPainter::Antialiasing);
    if (cell.bar)
        drawBar(*painter, area, *cell.bar);
    if (!cell.sparkline.isEmpty())
        drawSparkline(
            *painter,
            QRectF(area.left() + 4, area.top() + 5, std::min(area.width() - 4, 3 * sparklineWidth), area.height() - 10),
            cell.sparkline);
    int left = area.left()
               + (text.isEmpty() || cell.badges.isEmpty() ? 0 : option.fontMetrics.horizontalAdvance(text) + badgeGap);
    for (const Badge& badge : cell.badges) {
        const int height = option.fontMetrics.height() + 2;
        const QRect pill(left, area.center().y() - height / 2 + 1, widthOf(badge), height);
        painter->setFont(badgeFont());
        painter->setPen(Qt::NoPen);
        painter->setBrush(option.state & QStyle::State_Selected && badge.tone == Tone::Accent
                              ? theme::colors().surface
                              : theme::tint(badge.tone));
        painter->drawRoundedRect(pill, height / 2.0, height / 2.0);
        painter->setPen(theme::color(badge.tone));
        painter->drawText(pill, Qt::AlignCenter, badge.text);
        left += pill.width() + badgeGap;
    }
    painter->restore();
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const
{
    const auto cell = index.data(RowsModel::cellRole).value<Cell>();
    return {option.fontMetrics.horizontalAdvance(cell.text) + widthBesideText(cell) + 2 * m_margin + 2,
            option.fontMetrics.height() + 10};
}

CellHeader::CellHeader(QWidget* parent, int margin)
    : QHeaderView(Qt::Horizontal, parent)
    , m_margin(margin)
{
    setSortIndicator(-1, Qt::AscendingOrder);
}

void CellHeader::paintSection(QPainter* painter, const QRect& area, int section) const
{
    const bool sorted = section == sortIndicatorSection();
    const int alignment = model()->headerData(section, Qt::Horizontal, Qt::TextAlignmentRole).toInt();
    const QRect inner = area.adjusted(m_margin, 0, -m_margin, 0);
    const QString title = model()->headerData(section, Qt::Horizontal).toString();
    QRect text;
    painter->setPen(theme::colors().border);
    painter->drawLine(area.bottomLeft(), area.bottomRight());
    painter->setPen(sorted ? theme::colors().text : theme::colors().muted);
    painter->drawText(inner, alignment, fontMetrics().elidedText(title, Qt::ElideMiddle, inner.width()), &text);
    if (sorted) {
        const int left = alignment & Qt::AlignRight ? text.left() - arrowSize - 1 : text.right() + 3;
        const QRect arrow(left, area.center().y() - arrowSize / 2 + 1, arrowSize, arrowSize);
        theme::icon(sortIndicatorOrder() == Qt::AscendingOrder ? "up" : "down").paint(painter, arrow);
    }
}

} // namespace cairn::app
