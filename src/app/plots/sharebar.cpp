// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/sharebar.h"

#include "app/strings.h"
#include "app/theme.h"

#include <QPainter>
#include <QPainterPath>

namespace cairn::app {
namespace {

constexpr int barHeight = 8;
constexpr int lineHeight = 17;

QString labelOf(const ShareBar::Part& part)
{
    return part.name + ' ' + shown(formatBytes(part.bytes));
}

} // namespace

ShareBar::ShareBar(QWidget* parent)
    : QWidget(parent)
{
    QSizePolicy policy(QSizePolicy::Preferred, QSizePolicy::Preferred);
    policy.setHeightForWidth(true);
    setSizePolicy(policy);
}

void ShareBar::setParts(std::vector<Part> parts)
{
    std::erase_if(parts, [](const Part& part) { return part.bytes == 0; });
    m_parts = std::move(parts);
    QStringList labels;
    for (const Part& part : m_parts)
        labels << labelOf(part);
    setAccessibleName(labels.join(", "));
    updateGeometry();
    update();
}

std::vector<QPoint> ShareBar::layOut(int width) const
{
    std::vector<QPoint> places;
    QPoint next(0, barHeight + 4);
    for (const Part& part : m_parts) {
        const int length = QFontMetrics(theme::smallFont()).horizontalAdvance(labelOf(part)) + 13;
        if (next.x() > 0 && next.x() + length > width)
            next = {0, next.y() + lineHeight};
        places.push_back(next);
        next.rx() += length + 12;
    }
    return places;
}

int ShareBar::heightForWidth(int width) const
{
    return (m_parts.empty() ? barHeight + 4 : layOut(width).back().y()) + lineHeight;
}

void ShareBar::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setFont(theme::smallFont());
    QPainterPath outline;
    outline.addRoundedRect(0, 0, width(), barHeight, 4, 4);
    double total = 0;
    for (const Part& part : m_parts)
        total += double(part.bytes);
    const std::vector<QPoint> places = layOut(width());
    double left = 0;
    for (std::size_t i = 0; i < m_parts.size(); ++i) {
        const double length = width() * double(m_parts[i].bytes) / total;
        QPainterPath piece;
        piece.addRect(left, 0, std::max(length - 1, 1.5), barHeight);
        painter.fillPath(piece & outline, m_parts[i].color());
        left += length;
        painter.setPen(Qt::NoPen);
        painter.setBrush(m_parts[i].color());
        painter.drawRoundedRect(QRectF(places[i] + QPointF(0, 4.5), QSizeF(8, 8)), 2, 2);
        painter.setPen(theme::colors().muted);
        painter.drawText(QRect(places[i] + QPoint(13, 0), QSize(width(), lineHeight)), Qt::AlignVCenter,
                         labelOf(m_parts[i]));
    }
}

} // namespace cairn::app
