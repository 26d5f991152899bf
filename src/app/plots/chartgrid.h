// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/plots/chartpicture.h"

#include <QAbstractScrollArea>

namespace cairn::app {

/// The value of each subject where the mouse is.
struct ReadOut {
    QString heading;
    std::map<QString, QString> values; ///< by label
};

/// A scrolling grid of charts in sections. Only those in view are drawn, and on a worker.
///
/// M or a double click maximises a chart, P pins it, and the arrows go to another. Dragging zooms them all.
class ChartGrid : public QAbstractScrollArea {
    Q_OBJECT

public:
    struct Card {
        ChartTags tags;
        QRect area; ///< in the viewport, while that is scrolled to the top
    };

    explicit ChartGrid(QWidget* parent = nullptr);

    void attach(Session& session);
    void setBoard(std::shared_ptr<const ChartBoard> board);
    void setHistories(Histories histories);
    const ChartOptions& options() const { return m_options; }
    void setOptions(const ChartOptions& options);

    const std::vector<Card>& cards() const { return m_cards; }
    /// Null unless it has been drawn.
    const ChartPicture* pictureOf(const ChartTags& tags) const;
    void togglePin(const ChartTags& tags);

Q_SIGNALS:
    /// With no heading, the mouse has left the charts.
    void readOutChanged(const cairn::app::ReadOut& readOut);
    void optionsChanged();
    void menuRequested(const cairn::app::ChartTags& tags, const QPoint& globalPosition);

protected:
    void paintEvent(QPaintEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void scrollContentsBy(int dx, int dy) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    struct Heading {
        QString title;
        std::size_t count = 0;
        QRect area;
    };
    struct Drawn {
        std::shared_ptr<const ChartPicture> picture;
        std::uint64_t generation = 0;
    };

    void arrange();
    void invalidate();
    void drawWhatIsInView();
    void paintCard(QPainter& painter, const Card& card) const;
    void paintCursor(QPainter& painter, const Card& card) const;
    QRect visibleArea() const;
    QPoint contentPoint(QPointF inViewport) const;
    const Card* cardAt(QPoint point) const;
    void hover(std::optional<QPoint> point);
    void toggleMaximised(const ChartTags& tags);
    void moveCurrent(int by);

    Session* m_session = nullptr;
    std::optional<LatestJob> m_job;
    std::shared_ptr<const ChartBoard> m_board = std::make_shared<ChartBoard>();
    std::shared_ptr<const Histories> m_histories = std::make_shared<Histories>();
    ChartOptions m_options;

    std::vector<Card> m_cards;
    std::vector<Heading> m_headings;
    std::set<QString> m_folded;
    int m_columns = 1;
    std::size_t m_current = 0; ///< the card that keys act on
    ChartTags m_maximised;
    int m_scrollBeforeMaximising = 0;

    std::map<ChartTags, Drawn> m_drawn;
    std::uint64_t m_generation = 0; ///< a picture of an earlier one is shown only until it has been replaced
    std::optional<double> m_cursor; ///< along x, in every chart
    std::optional<QLine> m_drag;
};

} // namespace cairn::app
