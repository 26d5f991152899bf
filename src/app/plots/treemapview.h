// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/diskmap.h"

#include <QPixmap>
#include <QWidget>

#include <memory>
#include <optional>
#include <vector>

namespace cairn::app {

QColor colorOf(Usage usage);

/// A folder as boxes within boxes, down to checkpoints. It shows and sets the session's run and selection.
/// The arrow keys go from box to box. Enter or a double click goes into a folder or opens a run, and Backspace goes
/// out.
class TreemapView : public QWidget {
    Q_OBJECT

public:
    /// A box, which is a whole folder, or a tile, which is a part of one.
    struct Tile {
        QRectF area;
        const DiskNode* node = nullptr;
        std::optional<DiskNode::Part>
            part; ///< of a tile. It has no checkpoint where those are too small to show singly.
        std::uint64_t bytes = 0;
        int depth = 0; ///< of a box: 1 for those directly in the folder on show
    };

    explicit TreemapView(QWidget* parent = nullptr);

    void attach(Session& session);
    /// Shows `folder`, which is in `map`.
    void setMap(std::shared_ptr<const DiskNode> map, const Path& folder);

    const std::vector<Tile>& tiles() const { return m_tiles; }
    const std::vector<Tile>& boxes() const { return m_boxes; }

Q_SIGNALS:
    void zoomRequested(const cairn::Path& folder);
    void folderMenuRequested(const cairn::Path& folder, const QPoint& globalPosition);
    // These two are for the session's run and selection.
    void runMenuRequested(const QPoint& globalPosition);
    void checkpointMenuRequested(const QPoint& globalPosition);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool event(QEvent* event) override;

private:
    void layOut();
    void fill(const DiskNode& node, const QRectF& area, int depth);
    void render();
    /// The innermost.
    const Tile* tileAt(QPointF position) const;
    void choose(const DiskNode& node, const Checkpoint* checkpoint);
    void enter(const DiskNode& node);

    Session* m_session = nullptr;
    std::shared_ptr<const DiskNode> m_map; ///< which the tiles point into
    const DiskNode* m_shown = nullptr;
    Path m_chosen;             ///< the folder or run that has the outline
    std::vector<Tile> m_boxes; ///< each before those inside it
    std::vector<Tile> m_tiles;
    QPixmap m_picture; ///< null if it is out of date
};

} // namespace cairn::app
