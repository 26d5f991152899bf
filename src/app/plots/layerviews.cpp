// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/layerviews.h"

#include "app/strings.h"
#include "app/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace cairn::app {
namespace {

/// NaN is the greatest change of all.
double severity(double change)
{
    return std::isfinite(change) ? change : HUGE_VAL;
}

QString inWords(std::optional<double> change)
{
    if (!change)
        return LayerView::tr("not compared");
    if (!std::isfinite(*change))
        return LayerView::tr("not finite");
    return *change == 0 ? LayerView::tr("frozen") : shown(formatNumber(100 * *change, 3)) + '%';
}

std::optional<double> greatestOf(std::span<const std::optional<double>> changes)
{
    return std::ranges::max(changes, {}, [](std::optional<double> change) { return change ? severity(*change) : -1; });
}

/// From dark blue through green to yellow, rising in lightness, so that it reads in any kind of colour vision.
QColor ramp(double share)
{
    constexpr std::array<QRgb, 4> stops{0x2f3c7e, 0x21838f, 0x55c168, 0xf6e434};
    const double place = std::clamp(share, 0.0, 0.999) * (stops.size() - 1);
    const QColor from(stops.at(std::size_t(place)));
    const QColor to(stops.at(std::size_t(place) + 1));
    const auto mix = [t = float(std::fmod(place, 1))](float a, float b) { return std::lerp(a, b, t); };
    return QColor::fromRgbF(mix(from.redF(), to.redF()), mix(from.greenF(), to.greenF()),
                            mix(from.blueF(), to.blueF()));
}

} // namespace

void LayerView::setMessage(const QString& message)
{
    m_message = message;
    update();
}

std::vector<LayerView::Band> LayerView::bands() const
{
    const QFontMetrics metrics(theme::smallFont());
    int labelWidth = 0;
    for (std::size_t layer = 0; layer < layerCount(); layer += layerCount() / 50 + 1)
        labelWidth = std::max(labelWidth, metrics.horizontalAdvance(shown(layerName(layer))) + 12);
    labelWidth = std::min(labelWidth, width() / 3);
    const double room = std::max(height() - footHeight(), 3);
    const std::size_t count = std::min(layerCount(), std::size_t(room / 3));
    const double each = std::min(room / double(std::max<std::size_t>(count, 1)), footHeight() > 0 ? 56.0 : 26.0);
    std::vector<Band> all;
    for (std::size_t i = 0; i < count; ++i)
        all.push_back({QRectF(labelWidth, each * double(i), width() - labelWidth, each), i * layerCount() / count,
                       (i + 1) * layerCount() / count});
    return all;
}

std::optional<LayerView::Band> LayerView::bandAt(QPointF position) const
{
    for (const Band& band : bands()) {
        if (position.y() >= band.area.top() && position.y() < band.area.bottom())
            return band;
    }
    return std::nullopt;
}

QString LayerView::nameOf(const Band& band) const
{
    const QString first = shown(layerName(band.first));
    return band.end > band.first + 1 ? tr("%1 and the next %2").arg(first).arg(band.end - band.first - 1) : first;
}

void LayerView::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setPen(theme::colors().muted);
    const std::vector<Band> all = bands();
    if (all.empty())
        return painter.drawText(rect().adjusted(20, 0, -20, 0), Qt::AlignCenter | Qt::TextWordWrap, m_message);
    painter.setFont(theme::smallFont());
    const QFontMetrics metrics = painter.fontMetrics();
    double free = -1;
    for (const Band& band : all) {
        const QRectF label(0, band.area.center().y() - 6.5, band.area.left() - 8, 13);
        if (label.top() < free || label.bottom() > height())
            continue;
        painter.drawText(label, Qt::AlignRight | Qt::AlignVCenter | Qt::TextDontClip,
                         metrics.elidedText(shown(layerName(band.first)), Qt::ElideLeft, int(label.width())));
        free = label.bottom() - 0.5;
    }
    paintBands(painter, all);
}

bool LayerView::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip) {
        const QPoint position = static_cast<QHelpEvent*>(event)->pos();
        const auto band = bandAt(position);
        setToolTip(band ? asToolTip(describe(*band, position)) : QString());
    }
    return QWidget::event(event);
}

void LayerChart::setLayers(std::vector<LayerChange> layers)
{
    m_layers = std::move(layers);
    update();
}

const LayerChange& LayerChart::greatestIn(const Band& band) const
{
    return *std::ranges::max_element(m_layers.begin() + std::ptrdiff_t(band.first),
                                     m_layers.begin() + std::ptrdiff_t(band.end), {},
                                     [](const LayerChange& layer) { return severity(layer.relativeL2); });
}

void LayerChart::paintBands(QPainter& painter, const std::vector<Band>& bands) const
{
    double most = 0;
    for (const LayerChange& layer : m_layers)
        most = std::isfinite(layer.relativeL2) ? std::max(most, layer.relativeL2) : most;
    bool isMostNamed = false;
    for (const Band& band : bands) {
        const double change = greatestIn(band).relativeL2;
        const double gap = std::min(band.area.height() * 0.18, 5.0);
        QRectF bar = band.area.adjusted(0, gap, -64, -gap);
        bar.setWidth(std::max(bar.width() * (std::isfinite(change) ? change / std::max(most, 1e-300) : 1), 1.0));
        painter.fillRect(bar, std::isfinite(change) ? theme::curveColor(0) : theme::color(Tone::Bad));
        if (band.area.height() >= 12 || (change == most && !std::exchange(isMostNamed, true)))
            painter.drawText(QPointF(bar.right() + 6, std::max(bar.center().y() + 4, 10.0)), inWords(change));
    }
}

QString LayerChart::describe(const Band& band, QPointF) const
{
    return shown(greatestIn(band).layer) + ": " + inWords(greatestIn(band).relativeL2);
}

void LayerChart::mouseReleaseEvent(QMouseEvent* event)
{
    if (const auto band = bandAt(event->position()))
        Q_EMIT layerClicked(greatestIn(*band).layer);
}

void HeatMap::setDrift(Drift drift)
{
    m_drift = std::move(drift);
    std::tie(m_least, m_most) = std::pair(HUGE_VAL, 0);
    for (const Drift::Interval& interval : m_drift.intervals) {
        for (const std::optional<double> change : interval.changes) {
            if (change > 0 && std::isfinite(*change))
                std::tie(m_least, m_most) = std::pair(std::min(m_least, *change), std::max(m_most, *change));
        }
    }
    update();
}

QColor HeatMap::colorOf(std::optional<double> change) const
{
    if (!change || *change == 0)
        return change ? theme::colors().border : theme::colors().surface;
    if (!std::isfinite(*change))
        return theme::color(Tone::Bad);
    return ramp(m_most > m_least ? std::log(*change / m_least) / std::log(m_most / m_least) : 0.5);
}

void HeatMap::paintBands(QPainter& painter, const std::vector<Band>& bands) const
{
    const QRectF last = bands.back().area;
    const double each = last.width() / double(m_drift.intervals.size());
    const double gap = last.height() > 8 ? 1 : 0;
    double free = 0;
    for (std::size_t column = 0; column < m_drift.intervals.size(); ++column) {
        const Drift::Interval& interval = m_drift.intervals[column];
        const double left = last.left() + each * double(column);
        for (const Band& band : bands) {
            const auto change = greatestOf(std::span(interval.changes).subspan(band.first, band.end - band.first));
            const QRectF cell(left, band.area.top(), each - 1, band.area.height() - gap);
            painter.fillRect(cell, colorOf(change));
            painter.setPen(qGray(colorOf(change).rgb()) > 135 ? Qt::black : Qt::white);
            if (change && cell.width() > 56 && cell.height() > 14)
                painter.drawText(cell, Qt::AlignCenter, inWords(change));
        }
        const QString label = interval.step ? QString::number(*interval.step) : shown(cairn::nameOf(interval.to));
        const double half = painter.fontMetrics().horizontalAdvance(label) / 2.0;
        painter.setPen(theme::colors().muted);
        if (const double start = left + each / 2 - half; start >= free && start + 2 * half <= width()) {
            painter.drawText(QPointF(start, last.bottom() + 14), label);
            free = start + 2 * half + 12;
        }
    }
    paintScale(painter, {last.left(), last.bottom() + 28});
}

void HeatMap::paintScale(QPainter& painter, QPointF at) const
{
    const auto say = [&](const QString& text) {
        painter.drawText(at + QPointF(0, 10), text);
        at.rx() += painter.fontMetrics().horizontalAdvance(text) + 7;
    };
    if (m_most > 0) {
        say(inWords(m_least));
        for (int i = 0; i < 120; ++i, ++at.rx())
            painter.fillRect(QRectF(at, QSizeF(1.5, 11)), ramp(i / 119.0));
        at.rx() += 7;
        say(inWords(m_most));
    }
    for (const double special : {0.0, HUGE_VAL}) {
        painter.fillRect(QRectF(at + QPointF(14, 0), QSizeF(11, 11)), colorOf(special));
        at.rx() += 31;
        say(inWords(special));
    }
}

const Drift::Interval& HeatMap::intervalAt(const Band& band, QPointF position) const
{
    const double share = std::clamp((position.x() - band.area.left()) / band.area.width(), 0.0, 0.999);
    return m_drift.intervals[std::size_t(share * double(m_drift.intervals.size()))];
}

QString HeatMap::describe(const Band& band, QPointF position) const
{
    const Drift::Interval& interval = intervalAt(band, position);
    return tr("%1: %2\nfrom %3 to %4\nClick to compare the two")
        .arg(nameOf(band), inWords(greatestOf(std::span(interval.changes).subspan(band.first, band.end - band.first))),
             shown(cairn::nameOf(interval.from)), shown(cairn::nameOf(interval.to)));
}

void HeatMap::mouseReleaseEvent(QMouseEvent* event)
{
    if (const auto band = bandAt(event->position()))
        Q_EMIT intervalClicked(Path(intervalAt(*band, event->position()).from),
                               Path(intervalAt(*band, event->position()).to));
}

} // namespace cairn::app
