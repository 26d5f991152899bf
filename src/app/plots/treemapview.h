// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <QWidget>

namespace cairn::app {

/// What a tile of the treemap holds. The first three are those of Fate.
enum class Usage { Protected, Reclaimable, Damaged, Trash, Other };

QColor colorOf(Usage usage);

/// Each run as a box, filled with its checkpoints. It shows and sets the session's run and selection.
/// The arrow keys go from run to run, and Enter or a double click opens one.
class TreemapView : public QWidget {
    Q_OBJECT

public:
    struct Tile {
        QRectF area;
        const RunSummary* run = nullptr;
        Usage usage = Usage::Other;
        std::uint64_t bytes = 0;
        const Checkpoint* checkpoint = nullptr; ///< null for the rest, and where a box is too small to show them singly
        bool isLeftovers = false;
    };

    explicit TreemapView(QWidget* parent = nullptr);

    void attach(Session& session);
    const std::vector<Tile>& tiles() const { return m_tiles; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool event(QEvent* event) override;

private:
    void layOut();
    void fill(const RunSummary& run, const QRectF& box);
    void render();
    std::optional<Tile> tileAt(QPointF position) const;

    Session* m_session = nullptr;
    RunSummaries m_runs; ///< which the tiles point into
    std::vector<Tile> m_boxes;
    std::vector<Tile> m_tiles;
    QPixmap m_picture; ///< null if it is out of date
};

} // namespace cairn::app
