// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/treemapview.h"

#include "app/models/treemap.h"
#include "app/strings.h"

#include <QMouseEvent>
#include <QPainter>

#include <algorithm>
#include <array>

namespace cairn::app {
namespace {

using Tile = TreemapView::Tile;

constexpr double titleHeight = 18;

bool hasTitle(const QRectF& box)
{
    return box.height() > 44 && box.width() > 56;
}

/// Sorts the tiles by size and gives each its area. Those of no size are dropped.
void place(std::vector<Tile>& tiles, const QRectF& area)
{
    std::erase_if(tiles, [](const Tile& tile) { return tile.bytes == 0; });
    std::ranges::stable_sort(tiles, std::greater(), &Tile::bytes);
    std::vector<double> sizes(tiles.size());
    std::ranges::transform(tiles, sizes.begin(), [](const Tile& tile) { return double(tile.bytes); });
    const std::vector<QRectF> areas = squarify(sizes, area);
    for (std::size_t i = 0; i < tiles.size(); ++i)
        tiles[i].area = areas[i];
}

QString titleOf(const Tile& tile)
{
    constexpr std::array names{"protected", "reclaimable", "damaged", "trash", "other files"}; // in the order of Usage
    if (tile.isLeftovers)
        return TreemapView::tr("leftovers");
    return tile.checkpoint ? shown(nameOf(tile.checkpoint->path)) : TreemapView::tr(names.at(std::size_t(tile.usage)));
}

void drawLabel(QPainter& painter, const QRectF& area, const QString& name, std::uint64_t bytes)
{
    const QFontMetrics metrics = painter.fontMetrics();
    const QString size = area.height() > 36 ? '\n' + shown(formatBytes(bytes)) : QString();
    if (area.width() > 56 && area.height() > 18)
        painter.drawText(area.adjusted(5, 3, -3, 0),
                         metrics.elidedText(name, Qt::ElideLeft, int(area.width()) - 9) + size);
}

} // namespace

QColor colorOf(Usage usage)
{
    constexpr std::array<QRgb, 5> onLight{0x8fb6ee, 0xf7cd7c, 0xee8f88, 0xcdb3e0, 0xd5dae1};
    constexpr std::array<QRgb, 5> onDark{0x33578f, 0x8a6418, 0x963c38, 0x5e4677, 0x3d444e};
    return (theme::isDark() ? onDark : onLight).at(std::size_t(usage));
}

TreemapView::TreemapView(QWidget* parent)
    : QWidget(parent)
{
    setAccessibleName(tr("Treemap of the runs"));
    setFocusPolicy(Qt::StrongFocus);
}

void TreemapView::attach(Session& session)
{
    m_session = &session;
    connect(&session, &Session::selectionChanged, this, qOverload<>(&QWidget::update));
    connect(&session, &Session::runsChanged, this, [this] {
        m_picture = {};
        update();
    });
}

void TreemapView::layOut()
{
    m_runs = m_session->runs();
    m_boxes.clear();
    m_tiles.clear();
    for (const auto& [path, run] : m_runs)
        m_boxes.push_back({{}, run.get(), Usage::Other, run->bytesOnDisk()});
    place(m_boxes, rect());
    for (const Tile& box : m_boxes)
        fill(*box.run, box.area);
}

void TreemapView::fill(const RunSummary& run, const QRectF& box)
{
    constexpr double leastArea = 150; // for each checkpoint, if they are to be shown singly
    const double gap = std::min({box.width() / 12, box.height() / 12, 3.0});
    const QRectF inner = box.adjusted(gap, hasTitle(box) ? titleHeight + gap : gap, -gap, -gap);
    const bool singly = inner.width() * inner.height() > leastArea * double(run.checkpoints.size());
    std::vector<Tile> tiles;
    for (const Usage usage : {Usage::Protected, Usage::Reclaimable, Usage::Damaged, Usage::Trash, Usage::Other})
        tiles.push_back({{}, &run, usage});
    std::uint64_t known = run.savings.leftovers;
    tiles[std::size_t(Usage::Reclaimable)].bytes = known;
    tiles[std::size_t(Usage::Reclaimable)].isLeftovers = singly;
    tiles[std::size_t(Usage::Trash)].bytes = run.trashBytes;
    for (std::size_t i = 0; i < run.checkpoints.size(); ++i) {
        known += run.checkpoints[i].bytes;
        if (singly)
            tiles.push_back({{}, &run, Usage(run.fates[i]), run.checkpoints[i].bytes, &run.checkpoints[i]});
        else
            tiles[std::size_t(run.fates[i])].bytes += run.checkpoints[i].bytes;
    }
    tiles[std::size_t(Usage::Other)].bytes = run.bytes - std::min(run.bytes, known);
    place(tiles, inner);
    m_tiles.insert(m_tiles.end(), tiles.begin(), tiles.end());
}

void TreemapView::render()
{
    layOut();
    m_picture = QPixmap(size() * devicePixelRatioF());
    m_picture.setDevicePixelRatio(devicePixelRatioF());
    m_picture.fill(theme::colors().surface);
    QPainter painter(&m_picture);
    painter.setFont(theme::smallFont());
    painter.setPen(theme::colors().text);
    for (const Tile& tile : m_tiles) {
        painter.fillRect(tile.area.adjusted(0, 0, -1, -1), colorOf(tile.usage));
        if (tile.area.width() > 56)
            drawLabel(painter, tile.area, titleOf(tile), tile.bytes);
    }
    QFont strong = theme::smallFont();
    strong.setWeight(QFont::DemiBold);
    painter.setFont(strong);
    for (const Tile& box : m_boxes) {
        if (hasTitle(box.area))
            drawLabel(painter, {box.area.topLeft(), QSizeF(box.area.width(), titleHeight + 2)},
                      shownRun(nameOf(box.run->path)), box.bytes);
    }
}

void TreemapView::paintEvent(QPaintEvent*)
{
    if (m_picture.isNull())
        render();
    QPainter painter(this);
    painter.drawPixmap(0, 0, m_picture);
    painter.setPen(QPen(theme::color(Tone::Accent), hasFocus() ? 2 : 1));
    for (const Tile& box : m_boxes) {
        if (box.run->path == m_session->currentRunPath())
            painter.drawRect(box.area.adjusted(1, 1, -2, -2));
    }
    const std::set<Path> selected(m_session->selection().begin(), m_session->selection().end());
    painter.setPen(QPen(theme::colors().text, 2));
    for (const Tile& tile : m_tiles) {
        if (tile.checkpoint && !selected.empty() && selected.contains(tile.checkpoint->path))
            painter.drawRect(tile.area.adjusted(1, 1, -2, -2));
    }
}

std::optional<Tile> TreemapView::tileAt(QPointF position) const
{
    for (const std::vector<Tile>* tiles : {&m_tiles, &m_boxes}) {
        if (const auto found = std::ranges::find_if(*tiles, [&](const Tile& t) { return t.area.contains(position); });
            found != tiles->end())
            return *found;
    }
    return std::nullopt;
}

void TreemapView::mousePressEvent(QMouseEvent* event)
{
    if (const auto tile = tileAt(event->position())) {
        m_session->showRun(tile->run->path);
        m_session->select({tile->checkpoint ? tile->checkpoint->path : Path()});
    }
}

void TreemapView::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (tileAt(event->position()))
        m_session->showPage(Page::Review);
}

void TreemapView::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    const auto current =
        std::ranges::find(m_boxes, m_session->currentRunPath(), [](const Tile& box) { return box.run->path; });
    if (key == Qt::Key_Return || key == Qt::Key_Enter)
        m_session->showPage(Page::Review);
    else if ((key == Qt::Key_Right || key == Qt::Key_Down) && m_boxes.end() - current > 1)
        m_session->showRun(current[1].run->path);
    else if ((key == Qt::Key_Left || key == Qt::Key_Up) && current != m_boxes.begin())
        m_session->showRun(current[-1].run->path);
    else
        QWidget::keyPressEvent(event);
}

bool TreemapView::event(QEvent* event)
{
    if (event->type() == QEvent::Resize || event->type() == QEvent::StyleChange)
        m_picture = {};
    if (event->type() == QEvent::ToolTip) {
        const auto tile = tileAt(static_cast<QHelpEvent*>(event)->pos());
        const bool isBox = tile && std::ranges::count(m_boxes, tile->area, &Tile::area) > 0;
        const QString what = tile && !isBox ? " · " + titleOf(*tile) : QString();
        setToolTip(tile ? asToolTip(shown(nameOf(tile->run->path)) + what + " · " + shown(formatBytes(tile->bytes)))
                        : QString());
    }
    return QWidget::event(event);
}

} // namespace cairn::app
