// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/histogramview.h"

#include "app/strings.h"
#include "app/theme.h"

#include <QPainter>

#include <algorithm>
#include <numeric>

namespace cairn::app {

HistogramView::HistogramView(QWidget* parent)
    : QWidget(parent)
{
    setAccessibleName(tr("Histogram"));
}

void HistogramView::setDistribution(Distribution distribution, const QStringList& labels)
{
    const bool isEmpty = std::ranges::all_of(distribution.counts, &std::vector<double>::empty);
    setMessage(isEmpty ? tr("It has no finite, dense values to count.") : QString());
    m_distribution = std::move(distribution);
    m_labels = labels;
}

void HistogramView::setMessage(const QString& message)
{
    m_distribution = {};
    m_message = message;
    update();
}

void HistogramView::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setFont(theme::smallFont());
    painter.setPen(theme::colors().muted);
    if (!m_message.isEmpty() || m_distribution.counts.empty())
        return painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, m_message);

    const double line = painter.fontMetrics().height();
    const QRectF area = QRectF(rect()).adjusted(0, m_labels.isEmpty() ? 2 : line + 6, -1, -line - 3);
    const QRectF foot(area.left(), area.bottom() + 2, area.width(), line);
    const auto [low, high, statistics, counts] = m_distribution;
    painter.drawText(foot, Qt::AlignLeft, shown(formatNumber(low, 3)));
    painter.drawText(foot, Qt::AlignRight, shown(formatNumber(high, 3)));
    if (const double zero = area.width() * -low / (high - low); zero > 60 && zero < area.width() - 60)
        painter.drawText(QRectF(zero - 10, foot.top(), 20, line), Qt::AlignHCenter, "0");
    painter.fillRect(QRectF(area.bottomLeft(), QSizeF(area.width(), 1)), theme::colors().border);

    // Shares rather than counts, so that tensors of different sizes can be compared.
    const auto total = [](const std::vector<double>& bins) {
        return std::max(std::reduce(bins.begin(), bins.end()), 1.0);
    };
    double tallest = 1e-9;
    for (const std::vector<double>& bins : counts)
        tallest = bins.empty() ? tallest : std::max(tallest, std::ranges::max(bins) / total(bins));
    double labelAt = 0;
    for (std::size_t side = 0; side < counts.size(); ++side) {
        const QColor ink = theme::withAlpha(theme::curveColor(side), counts.size() > 1 ? 140 : 220);
        const double step = area.width() / double(std::max<std::size_t>(counts[side].size(), 1));
        const double scale = area.height() / total(counts[side]) / tallest;
        for (std::size_t bin = 0; bin < counts[side].size(); ++bin) {
            const double height =
                counts[side][bin] > 0 ? std::max(counts[side][bin] * scale, 1.5) : 0; // a lone outlier shows
            painter.fillRect(QRectF(step * double(bin), area.bottom() - height, step - 1, height), ink);
        }
        if (const QString label = m_labels.value(qsizetype(side)); !label.isEmpty()) {
            painter.fillRect(QRectF(labelAt, line / 2 - 4, 9, 9), ink);
            painter.drawText(QRectF(labelAt + 14, 0, width(), line), Qt::AlignVCenter, label);
            labelAt += painter.fontMetrics().horizontalAdvance(label) + 28;
        }
    }
}

QString describe(const Statistics& statistics)
{
    QStringList parts;
    for (const auto& [name, value] : {std::pair("min", statistics.min),
                                      {"max", statistics.max},
                                      {"mean", statistics.mean},
                                      {"norm", statistics.l2}}) {
        if (value)
            parts << HistogramView::tr(name) + u'\u00a0' + shown(formatNumber(*value, 3));
    }
    if (statistics.nan > 0)
        parts << HistogramView::tr("%1\u00a0NaN").arg(shown(formatCount(statistics.nan)));
    if (statistics.inf > 0)
        parts << HistogramView::tr("%1\u00a0infinite").arg(shown(formatCount(statistics.inf)));
    return parts.join(" · ");
}

} // namespace cairn::app
