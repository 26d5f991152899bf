// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/plots/chartgrid.h"

#include "app/strings.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>

#include <cmath>

namespace cairn::app {
namespace {

QRect maximiseButtonOf(const QRect& card)
{
    return {card.right() - 26, card.top() + 6, 20, 20};
}

QRect pinButtonOf(const QRect& card)
{
    return maximiseButtonOf(card).translated(-22, 0);
}

ReadOut readOutAt(const ChartPicture& picture, const ChartTags& tags, double x, XAxis axis)
{
    const QStringList places{ChartGrid::tr("%1 at %2"), ChartGrid::tr("%1 at epoch %2"),
                             ChartGrid::tr("%1 after %2 min")};
    ReadOut readOut{places[int(axis)].arg(shown(join(tags, ", ")), shown(formatNumber(x)))};
    std::map<std::size_t, QStringList> values;
    for (const ChartLine& line : picture.chart.lines) {
        QStringList& own = values.try_emplace(line.subject, qsizetype(tags.size()), "–").first->second;
        if (const auto reading = line.values.readingAt(x, picture.chart.x))
            own[qsizetype(line.tag)] = shown(formatNumber(reading->value));
    }
    for (const auto& [subject, own] : values)
        readOut.values[picture.board->subjects[subject].label] = own.join(", ");
    return readOut;
}

/// The nearest place at which some line has a point.
double snapped(const Chart& chart, double x)
{
    double nearest = HUGE_VAL;
    for (const ChartLine& line : chart.lines) {
        if (const double step = line.values.nearest(x).step; std::abs(step - x) < std::abs(nearest - x))
            nearest = step;
    }
    return nearest;
}

} // namespace

ChartGrid::ChartGrid(QWidget* parent)
    : QAbstractScrollArea(parent)
{
    setObjectName("chartGrid");
    setAccessibleName(tr("Charts of all metrics"));
    setFrameShape(NoFrame);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    verticalScrollBar()->setSingleStep(30);
    viewport()->setMouseTracking(true);
    viewport()->setBackgroundRole(QPalette::Window);
}

void ChartGrid::attach(Session& session)
{
    m_session = &session;
    m_job.emplace(session.jobs());
    connect(&session.sweep(), &Sweep::highlightChanged, viewport(), qOverload<>(&QWidget::update));
    connect(&session, &Session::folderChanged, this, [this] {
        m_job->abandon();
        m_drawn.clear();
        m_maximised.clear();
        m_options.zoom.reset();
        Q_EMIT optionsChanged();
    });
}

void ChartGrid::setBoard(std::shared_ptr<const ChartBoard> board)
{
    m_board = std::move(board);
    const auto isMatch = [this](const std::string& tag) { return std::ranges::count(m_board->matches, tag) > 0; };
    if (std::ranges::none_of(m_maximised, isMatch))
        m_maximised.clear();
    arrange();
    invalidate();
}

void ChartGrid::setHistories(Histories histories)
{
    m_session->jobs().discard(std::exchange(m_histories, std::make_shared<Histories>(std::move(histories))));
    invalidate();
}

void ChartGrid::setOptions(const ChartOptions& options)
{
    m_options = options;
    invalidate();
    Q_EMIT optionsChanged();
}

void ChartGrid::invalidate()
{
    ++m_generation;
    drawWhatIsInView();
    viewport()->update();
}

const ChartPicture* ChartGrid::pictureOf(const ChartTags& tags) const
{
    const auto found = m_drawn.find(tags);
    return found == m_drawn.end() ? nullptr : found->second.picture.get();
}

void ChartGrid::arrange()
{
    constexpr int gap = 10;
    constexpr int headingHeight = 28;
    const int width = viewport()->width() - 2;
    m_cards.clear();
    m_headings.clear();
    std::size_t mostInSection = 1;
    for (const ChartSection& section : m_board->sections)
        mostInSection = std::max(mostInSection, section.charts.size());
    m_columns = std::clamp((width + gap) / 400, 1, int(mostInSection));
    const int cardWidth = (width + gap) / m_columns - gap;
    const int cardHeight =
        std::clamp(cardWidth * 2 / 3, 180, std::max(viewport()->height() - headingHeight - gap, 180));
    int top = 0;
    for (const ChartSection& section :
         m_maximised.empty() ? std::span(m_board->sections) : std::span<const ChartSection>()) {
        m_headings.push_back({section.title, section.charts.size(), {0, top, width, headingHeight}});
        top += headingHeight;
        const int count = m_folded.contains(section.title) ? 0 : int(section.charts.size());
        for (int i = 0; i < count; ++i)
            m_cards.push_back(
                {section.charts[i],
                 {i % m_columns * (cardWidth + gap), top + i / m_columns * (cardHeight + gap), cardWidth, cardHeight}});
        top += (count + m_columns - 1) / m_columns * (cardHeight + gap);
    }
    if (!m_maximised.empty())
        m_cards.push_back({m_maximised, {0, 0, width, viewport()->height()}});
    verticalScrollBar()->setPageStep(viewport()->height());
    verticalScrollBar()->setRange(0, std::max(top - gap - viewport()->height(), 0));
    drawWhatIsInView();
    viewport()->update();
}

QRect ChartGrid::visibleArea() const
{
    return viewport()->rect().translated(0, verticalScrollBar()->value());
}

QPoint ChartGrid::contentPoint(QPointF inViewport) const
{
    return inViewport.toPoint() + visibleArea().topLeft();
}

void ChartGrid::drawWhatIsInView()
{
    constexpr std::size_t mostKept = 60;
    if (!isVisible() || m_job->isRunning() || m_histories->empty())
        return;
    std::set<ChartTags> inView;
    std::map<ChartTags, QSize> wanted;
    for (const Card& card : m_cards) {
        if (!card.area.intersects(visibleArea()))
            continue;
        inView.insert(card.tags);
        const auto drawn = m_drawn.find(card.tags);
        const QSize size = plotAreaOf(card.area).size().expandedTo({1, 1});
        if (drawn == m_drawn.end() || drawn->second.generation != m_generation || drawn->second.picture->size != size)
            wanted[card.tags] = size;
    }
    if (m_drawn.size() > mostKept) {
        m_session->jobs().discard(std::make_shared<decltype(m_drawn)>(m_drawn));
        std::erase_if(m_drawn, [&](const auto& drawn) { return !inView.contains(drawn.first); });
    }
    if (wanted.empty())
        return;
    std::vector<QColor> inks;
    for (const ChartSubject& subject : m_board->subjects)
        inks.push_back(subject.ink.color());
    const auto draw = [this, wanted, inks, board = m_board, histories = m_histories, options = m_options,
                       generation = m_generation, density = devicePixelRatioF()](Job& job) {
        for (auto chart = wanted.begin(); chart != wanted.end() && job.task.check(); ++chart) {
            const Drawn drawn{std::make_shared<ChartPicture>(makeChart(chart->first, *board, *histories, options),
                                                             board, inks, chart->second, density),
                              generation};
            job.post([this, tags = chart->first, drawn] {
                m_drawn[tags] = drawn;
                viewport()->update();
            });
        }
        return true;
    };
    m_job->start(JobKind::Background, draw, [this](bool) {
        m_job->abandon(); // it has delivered, though it has not ended
        drawWhatIsInView();
    });
}

void ChartGrid::paintEvent(QPaintEvent*)
{
    QPainter painter(viewport());
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme::colors().muted);
    if (m_board->sections.empty())
        return painter.drawText(viewport()->rect(), Qt::AlignCenter,
                                m_board->tags.empty() ? tr("No run on show has logged a metric.")
                                                      : tr("No tag matches."));
    painter.translate(-visibleArea().topLeft());
    for (const Heading& heading : m_headings) {
        if (!heading.area.intersects(visibleArea()))
            continue;
        QFont font = this->font();
        font.setWeight(QFont::DemiBold);
        painter.setFont(font);
        painter.setPen(theme::colors().text);
        theme::icon(m_folded.contains(heading.title) ? "right" : "down", Tone::Muted)
            .paint(&painter, {0, heading.area.top() + 6, 14, 14});
        QRect title;
        painter.drawText(heading.area.adjusted(18, 0, 0, -2), Qt::AlignVCenter, heading.title, &title);
        painter.setFont(theme::smallFont());
        painter.setPen(theme::colors().muted);
        painter.drawText(heading.area.adjusted(title.right() + 8, 0, 0, -1), Qt::AlignVCenter,
                         QString::number(heading.count));
    }
    for (const Card& card : m_cards) {
        if (card.area.intersects(visibleArea()))
            paintCard(painter, card);
    }
}

void ChartGrid::paintCard(QPainter& painter, const Card& card) const
{
    const bool isCurrent = hasFocus() && (m_cards.size() == 1 || std::cmp_equal(&card - m_cards.data(), m_current));
    painter.fillRect(card.area.adjusted(1, 1, -1, -1), theme::colors().surface);
    painter.setPen(isCurrent ? theme::colors().faint : theme::colors().border);
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(QRectF(card.area).adjusted(0.5, 0.5, -0.5, -0.5), 4, 4);
    paintChartTitle(painter, card.area, card.tags);
    const bool isPinned = std::ranges::count(m_session->sweep().choices().pinnedCharts, card.tags) > 0;
    theme::icon("pin", isPinned ? Tone::Accent : Tone::Muted)
        .paint(&painter, pinButtonOf(card.area).adjusted(3, 3, -3, -3));
    theme::icon(m_maximised.empty() ? "maximise" : "close", Tone::Muted)
        .paint(&painter, maximiseButtonOf(card.area).adjusted(3, 3, -3, -3));
    paintChart(painter, card.area, pictureOf(card.tags), m_session->sweep().highlighted());
    paintCursor(painter, card);
}

void ChartGrid::paintCursor(QPainter& painter, const Card& card) const
{
    const QRect area = plotAreaOf(card.area);
    const ChartPicture* picture = pictureOf(card.tags);
    if (m_drag && area.contains(m_drag->p1()))
        return painter.fillRect(
            QRect(QPoint(m_drag->x1(), area.top()), QPoint(m_drag->x2(), area.bottom())).normalized() & area,
            theme::withAlpha(theme::color(Tone::Accent), 40));
    if (!picture || !m_cursor || *m_cursor < picture->chart.x.low || *m_cursor > picture->chart.x.high)
        return;
    painter.fillRect(area.left() + int(picture->placeOf({*m_cursor, 1}).x()), area.top(), 1, area.height(),
                     theme::colors().faint);
}

const ChartGrid::Card* ChartGrid::cardAt(QPoint point) const
{
    const auto found = std::ranges::find_if(m_cards, [&](const Card& card) { return card.area.contains(point); });
    return found == m_cards.end() ? nullptr : &*found;
}

void ChartGrid::hover(std::optional<QPoint> point)
{
    const Card* card = point ? cardAt(*point) : nullptr;
    const ChartPicture* picture = card && plotAreaOf(card->area).contains(*point) ? pictureOf(card->tags) : nullptr;
    if (card && m_maximised.empty())
        m_current = std::size_t(card - m_cards.data());
    m_cursor.reset();
    std::set<Path> runs;
    ReadOut readOut;
    if (point && picture && !picture->chart.lines.empty()) {
        const QPoint within = *point - plotAreaOf(card->area).topLeft();
        m_cursor = snapped(picture->chart, picture->xAt(within.x()));
        readOut = readOutAt(*picture, card->tags, *m_cursor, m_options.axis);
        if (const auto line = picture->lineAt(within)) {
            const ChartSubject& subject = picture->board->subjects[picture->chart.lines[*line].subject];
            runs.insert(subject.shownRuns.begin(), subject.shownRuns.end());
        }
    }
    m_session->sweep().highlight(std::move(runs));
    Q_EMIT readOutChanged(readOut);
    viewport()->update();
}

bool ChartGrid::viewportEvent(QEvent* event)
{
    const bool handled = QAbstractScrollArea::viewportEvent(event);
    if (!m_session)
        return handled;
    if (event->type() == QEvent::Resize || event->type() == QEvent::Show)
        arrange();
    else if (event->type() == QEvent::PaletteChange)
        invalidate();
    else if (event->type() == QEvent::Leave)
        hover({});
    return handled;
}

void ChartGrid::scrollContentsBy(int, int)
{
    drawWhatIsInView();
    viewport()->update();
}

void ChartGrid::togglePin(const ChartTags& tags)
{
    m_session->sweep().change([&](SweepChoices& choices) {
        if (std::erase(choices.pinnedCharts, tags) == 0)
            choices.pinnedCharts.push_back(tags);
    });
}

void ChartGrid::toggleMaximised(const ChartTags& tags)
{
    const bool maximises = m_maximised.empty();
    if (maximises)
        m_scrollBeforeMaximising = verticalScrollBar()->value();
    m_maximised = maximises ? tags : ChartTags();
    arrange();
    verticalScrollBar()->setValue(m_scrollBeforeMaximising);
}

void ChartGrid::mousePressEvent(QMouseEvent* event)
{
    if (event->button() != Qt::LeftButton)
        return;
    const QPoint point = contentPoint(event->position());
    const Card* card = cardAt(point);
    const auto heading = std::ranges::find_if(m_headings, [&](const Heading& one) { return one.area.contains(point); });
    if (heading != m_headings.end()) {
        if (m_folded.erase(heading->title) == 0)
            m_folded.insert(heading->title);
        arrange();
    } else if (card && pinButtonOf(card->area).contains(point)) {
        togglePin(card->tags);
    } else if (card && maximiseButtonOf(card->area).contains(point)) {
        toggleMaximised(card->tags);
    } else if (card && plotAreaOf(card->area).contains(point)) {
        m_drag = QLine(point, point);
    }
}

void ChartGrid::mouseMoveEvent(QMouseEvent* event)
{
    if (!m_drag)
        return hover(contentPoint(event->position()));
    m_drag->setP2(contentPoint(event->position()));
    viewport()->update();
}

void ChartGrid::mouseReleaseEvent(QMouseEvent* event)
{
    const auto drag = std::exchange(m_drag, std::nullopt);
    const Card* card = drag ? cardAt(drag->p1()) : nullptr;
    const ChartPicture* picture = card ? pictureOf(card->tags) : nullptr;
    viewport()->update();
    if (!drag || !picture)
        return;
    const QPoint from = drag->p1() - plotAreaOf(card->area).topLeft();
    const int to =
        std::clamp(contentPoint(event->position()).x() - plotAreaOf(card->area).left(), 0, picture->size.width());
    const Span range{picture->xAt(std::min(from.x(), to)), picture->xAt(std::max(from.x(), to))};
    if (std::abs(to - from.x()) > 6 && range.high - range.low > std::abs(range.high) * 1e-9) {
        ChartOptions zoomed = m_options;
        zoomed.zoom = range;
        setOptions(zoomed);
    } else if (const auto line = picture->lineAt(from)) {
        const Path run = picture->board->subjects[picture->chart.lines[*line].subject].shownRuns.at(0);
        if (m_session->runs().contains(run))
            m_session->showRun(run);
    }
}

void ChartGrid::mouseDoubleClickEvent(QMouseEvent* event)
{
    const QPoint point = contentPoint(event->position());
    if (const Card* card = cardAt(point); card && plotAreaOf(card->area).contains(point))
        toggleMaximised(card->tags);
}

void ChartGrid::moveCurrent(int by)
{
    const bool wasMaximised = !m_maximised.empty();
    if (wasMaximised)
        toggleMaximised({});
    if (m_cards.empty())
        return;
    m_current = std::size_t(std::clamp(int(m_current) + by, 0, int(m_cards.size()) - 1));
    const QRect area = m_cards[m_current].area;
    const int lowest = area.bottom() + 1 - viewport()->height();
    verticalScrollBar()->setValue(std::max(std::min(verticalScrollBar()->value(), area.top() - 28), lowest));
    if (wasMaximised)
        toggleMaximised(m_cards[m_current].tags);
    viewport()->update();
}

void ChartGrid::keyPressEvent(QKeyEvent* event)
{
    const std::map<int, int> moves{
        {Qt::Key_Left, -1}, {Qt::Key_Right, 1}, {Qt::Key_Up, -m_columns}, {Qt::Key_Down, m_columns}};
    const int key = m_cards.empty() ? 0 : event->key();
    const ChartTags current = m_cards.empty() ? ChartTags() : m_cards[std::min(m_current, m_cards.size() - 1)].tags;
    if (key == Qt::Key_M || key == Qt::Key_Return || (key == Qt::Key_Escape && !m_maximised.empty()))
        toggleMaximised(current);
    else if (key == Qt::Key_P)
        togglePin(current);
    else if (moves.contains(key))
        moveCurrent(moves.at(key));
    else
        QAbstractScrollArea::keyPressEvent(event);
}

void ChartGrid::contextMenuEvent(QContextMenuEvent* event)
{
    if (const Card* card = cardAt(contentPoint(event->pos())))
        Q_EMIT menuRequested(ChartTags(card->tags), event->globalPos());
}

} // namespace cairn::app
