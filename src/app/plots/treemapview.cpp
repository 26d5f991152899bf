// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/treemapview.h"

#include "app/models/treemap.h"
#include "app/strings.h"

#include <QMouseEvent>
#include <QPainter>

#include <QContextMenuEvent>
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

const Checkpoint* checkpointIn(const Tile& tile)
{
    return tile.part ? tile.part->checkpoint : nullptr;
}

QString titleOf(const Tile& tile)
{
    constexpr std::array names{"protected", "reclaimable", "damaged", "trash", "other files"}; // in the order of Usage
    if (!tile.part)
        return shownRun(nameOf(tile.node->path));
    if (tile.part->isLeftovers)
        return TreemapView::tr("leftovers");
    return tile.part->checkpoint ? shown(nameOf(tile.part->checkpoint->path))
                                 : TreemapView::tr(names.at(std::size_t(tile.part->usage)));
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
    setAccessibleName(tr("Treemap of the folder"));
    setFocusPolicy(Qt::StrongFocus);
}

void TreemapView::attach(Session& session)
{
    m_session = &session;
    connect(&session, &Session::selectionChanged, this, [this] {
        m_chosen = m_session->currentRunPath();
        update();
    });
}

void TreemapView::setMap(std::shared_ptr<const DiskNode> map, const Path& folder)
{
    m_boxes.clear();
    m_tiles.clear();
    m_session->jobs().discard(std::exchange(m_map, std::move(map)));
    m_shown = &m_map->nearest(folder);
    m_picture = {};
    update();
}

void TreemapView::layOut()
{
    m_boxes.clear();
    m_tiles.clear();
    if (m_shown)
        fill(*m_shown, rect(), 1);
}

void TreemapView::fill(const DiskNode& node, const QRectF& area, int depth)
{
    constexpr double leastArea = 150; // for each, if they are to be shown singly
    const bool showsSingly = area.width() * area.height() > leastArea * double(node.parts.size() + node.folders.size());
    const bool showsFolders = depth == 1 || (showsSingly && (node.hasRuns || depth == 2));

    std::vector<Tile> tiles;
    UsageTotals merged = showsFolders ? UsageTotals() : node.totals;
    for (std::size_t i = 0; showsFolders && i < node.folders.size(); ++i)
        tiles.push_back({.node = &node.folders[i], .bytes = node.folders[i].bytes, .depth = depth});
    for (std::size_t i = 0; showsFolders && i < node.parts.size(); ++i) {
        if (const DiskNode::Part& part = node.parts[i]; showsSingly)
            tiles.push_back({.node = &node, .part = part, .bytes = part.bytes});
        else
            merged.at(std::size_t(part.usage)) += part.bytes;
    }
    for (std::size_t usage = 0; usage < merged.size(); ++usage)
        tiles.push_back(
            {.node = &node, .part = DiskNode::Part{Usage(usage), merged.at(usage)}, .bytes = merged.at(usage)});

    place(tiles, area);
    for (const Tile& tile : tiles) {
        (tile.part ? m_tiles : m_boxes).push_back(tile);
        const double gap = std::min({tile.area.width() / 12, tile.area.height() / 12, 3.0});
        if (!tile.part)
            fill(*tile.node, tile.area.adjusted(gap, hasTitle(tile.area) ? titleHeight + gap : gap, -gap, -gap),
                 depth + 1);
    }
}

void TreemapView::render()
{
    layOut();
    m_picture = QPixmap(size() * devicePixelRatioF());
    m_picture.setDevicePixelRatio(devicePixelRatioF());
    m_picture.fill(theme::colors().surface);
    QPainter painter(&m_picture);
    for (const Tile& box : m_boxes) {
        if (!box.node->run && box.node->hasRuns && box.depth % 2 == 1)
            painter.fillRect(box.area.adjusted(1, 1, -1, -1), theme::colors().window);
    }
    painter.setFont(theme::smallFont());
    painter.setPen(theme::colors().text);
    for (const Tile& tile : m_tiles) {
        painter.fillRect(tile.area.adjusted(0, 0, -1, -1), colorOf(tile.part.value_or(DiskNode::Part()).usage));
        if (tile.area.width() > 56)
            drawLabel(painter, tile.area, titleOf(tile), tile.bytes);
    }

    QFont strong = theme::smallFont();
    strong.setWeight(QFont::DemiBold);
    painter.setFont(strong);
    for (const Tile& box : m_boxes) {
        if (!hasTitle(box.area))
            continue;
        const QString sized = titleOf(box) + " · " + shown(formatBytes(box.bytes));
        const bool fits = painter.fontMetrics().horizontalAdvance(sized) < box.area.width() - 10;
        drawLabel(painter, {box.area.topLeft(), QSizeF(box.area.width(), titleHeight + 2)}, fits ? sized : titleOf(box),
                  0);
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
        if (box.node->path.native() == m_chosen.native())
            painter.drawRect(box.area.adjusted(1, 1, -2, -2));
    }
    const std::set<Path> selected(m_session->selection().begin(), m_session->selection().end());
    painter.setPen(QPen(theme::colors().text, 2));
    for (const Tile& tile : m_tiles) {
        if (const Checkpoint* checkpoint = checkpointIn(tile);
            checkpoint && !selected.empty() && selected.contains(checkpoint->path))
            painter.drawRect(tile.area.adjusted(1, 1, -2, -2));
    }
}

const Tile* TreemapView::tileAt(QPointF position) const
{
    const Tile* innermost = nullptr;
    for (const std::vector<Tile>* tiles : {&m_boxes, &m_tiles}) {
        for (const Tile& tile : *tiles)
            innermost = tile.area.contains(position) ? &tile : innermost;
    }
    return innermost;
}

void TreemapView::choose(const DiskNode& node, const Checkpoint* checkpoint)
{
    if (node.run && m_session->runs().contains(node.path)) {
        m_session->showRun(node.path);
        m_session->select({checkpoint ? checkpoint->path : Path()});
    }
    m_chosen = node.path;
    update();
}

void TreemapView::enter(const DiskNode& node)
{
    if (node.run && node.folders.empty())
        m_session->showPage(Page::Review);
    else
        Q_EMIT zoomRequested(Path(node.path)); // a copy, since the map may then go
}

void TreemapView::mousePressEvent(QMouseEvent* event)
{
    if (const Tile* tile = tileAt(event->position()))
        choose(*tile->node, checkpointIn(*tile));
}

void TreemapView::mouseDoubleClickEvent(QMouseEvent* event)
{
    const Tile* tile = tileAt(event->position());
    const auto outermost =
        std::ranges::find_if(m_boxes, [&](const Tile& box) { return box.area.contains(event->position()); });
    if (tile && checkpointIn(*tile))
        m_session->showPage(Page::Review);
    else if (outermost != m_boxes.end())
        enter(*outermost->node);
}

void TreemapView::contextMenuEvent(QContextMenuEvent* event)
{
    if (!m_shown)
        return;
    const DiskNode& node = m_shown->nearest(m_chosen);
    if (!node.run)
        Q_EMIT folderMenuRequested(node.path, event->globalPos());
    else if (m_session->selection().empty())
        Q_EMIT runMenuRequested(event->globalPos());
    else
        Q_EMIT checkpointMenuRequested(event->globalPos());
}

void TreemapView::keyPressEvent(QKeyEvent* event)
{
    std::vector<const DiskNode*> nodes;
    for (const Tile& box : m_boxes) {
        if (box.depth == 1)
            nodes.push_back(box.node);
    }
    const int key = event->key();
    const auto current =
        std::ranges::find_if(nodes, [this](const DiskNode* node) { return isWithin(m_chosen, node->path); });
    const bool goesOn = key == Qt::Key_Right || key == Qt::Key_Down;
    if (key == Qt::Key_Backspace && m_shown && m_shown != m_map.get())
        Q_EMIT zoomRequested(m_shown->path.parent_path());
    else if ((key == Qt::Key_Return || key == Qt::Key_Enter) && m_shown)
        enter(current == nodes.end() ? *m_shown : **current);
    else if (goesOn && !nodes.empty())
        choose(current == nodes.end() ? *nodes.front() : **std::min(current + 1, nodes.end() - 1), nullptr);
    else if ((key == Qt::Key_Left || key == Qt::Key_Up) && current != nodes.begin())
        choose(*current[-1], nullptr);
    else
        QWidget::keyPressEvent(event);
}

bool TreemapView::event(QEvent* event)
{
    if (event->type() == QEvent::Resize || event->type() == QEvent::StyleChange)
        m_picture = {};
    if (const Tile* tile =
            event->type() == QEvent::ToolTip ? tileAt(static_cast<QHelpEvent*>(event)->pos()) : nullptr) {
        QStringList facts{shown(tile->node == m_map.get() ? nameOf(m_map->path)
                                                          : relativePath(tile->node->path, m_map->path).native())};
        if (tile->part)
            facts << titleOf(*tile);
        facts << shown(formatBytes(tile->bytes));
        if (tile->node->run && !tile->node->run->isOwn)
            facts << shown(tile->node->run->user);
        setToolTip(asToolTip(facts.join(" · ")));
    }
    return QWidget::event(event);
}

} // namespace cairn::app
