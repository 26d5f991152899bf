// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/sampleviews.h"

#include "app/strings.h"

#include <QHeaderView>
#include <QMouseEvent>
#include <QPainter>
#include <QPlainTextEdit>
#include <QStyledItemDelegate>

#include <cmath>

namespace cairn::app {
namespace {

QRectF fittedInto(QSize image, const QRect& room)
{
    QRectF area({}, QSizeF(image).scaled(room.size(), Qt::KeepAspectRatio));
    area.moveCenter(QRectF(room).center());
    return area;
}

/// An enlarged image keeps its pixels sharp, since they are what is being judged.
void paintImage(QPainter& painter, const QRectF& area, const QImage& image)
{
    painter.setRenderHint(QPainter::SmoothPixmapTransform, area.width() < 2 * image.width());
    painter.drawImage(area, image);
}

/// For whatever is no image or text.
void paintPlaceholder(QPainter& painter, const QRect& area, const Sample& sample, const DecodedSample* decoded)
{
    QString text = decoded ? decoded->problem : "…";
    if (isPlayed(sample))
        text =
            SampleTable::tr("▶ %1, %2\nEnter plays it").arg(shown(sample.extension), shown(formatBytes(sample.bytes)));
    const bool isProblem = decoded && !decoded->problem.isEmpty();
    painter.fillRect(area, theme::tint(isProblem ? Tone::Warning : Tone::Muted));
    painter.setPen(theme::color(isProblem ? Tone::Warning : Tone::Muted));
    painter.drawText(area.adjusted(6, 4, -6, -4), Qt::AlignCenter | Qt::TextWordWrap, text);
}

class ThumbnailDelegate final : public QStyledItemDelegate {
public:
    ThumbnailDelegate(const SampleModel& model, SampleStore& store, QObject* parent)
        : QStyledItemDelegate(parent)
        , m_model(model)
        , m_store(store)
    {
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        constexpr int mostCharacters = 400;
        const QRect area = option.rect.adjusted(4, 4, -4, -4);
        if (option.state.testFlag(QStyle::State_Selected)) {
            painter->fillRect(option.rect.adjusted(1, 1, -1, -1), theme::color(Tone::Accent));
            painter->fillRect(area.adjusted(-1, -1, 1, 1), theme::colors().surface);
        }
        const Sample* sample = m_model.grid().at(index.row(), index.column());
        if (!sample)
            return;
        const int side = int(std::max(area.width(), area.height()) * painter->device()->devicePixelRatioF());
        const DecodedSample* decoded = isPlayed(*sample) ? nullptr : m_store.get(*sample, side);
        painter->save();
        painter->setFont(theme::smallFont());
        painter->setPen(theme::colors().text);
        if (!decoded || !decoded->problem.isEmpty()) {
            paintPlaceholder(*painter, area, *sample, decoded);
        } else if (decoded->image.isNull()) {
            painter->fillRect(area, theme::colors().window);
            painter->drawText(area.adjusted(6, 4, -6, -4), Qt::TextWordWrap, decoded->text.left(mostCharacters));
        } else {
            paintImage(*painter, fittedInto(decoded->image.size(), area), decoded->image);
        }
        painter->restore();
    }

private:
    const SampleModel& m_model;
    SampleStore& m_store;
};

/// Wraps or elides its labels, where Qt's own would cut them off.
class SampleHeader final : public QHeaderView {
public:
    using QHeaderView::QHeaderView;

    QSize sizeHint() const override { return orientation() == Qt::Horizontal ? QSize(0, 40) : QSize(120, 0); }

protected:
    void paintSection(QPainter* painter, const QRect& area, int section) const override
    {
        const QString text = model()->headerData(section, orientation()).toString();
        const QRect room = area.adjusted(6, 3, -4, -3);
        painter->fillRect(area, theme::colors().surface);
        painter->setFont(theme::smallFont());
        painter->setPen(theme::colors().text);
        if (orientation() == Qt::Vertical)
            return painter->drawText(room, text.left(200), QTextOption(Qt::AlignVCenter));
        const QFontMetrics metrics = painter->fontMetrics();
        painter->drawText(room, Qt::AlignHCenter | Qt::AlignTop,
                          metrics.elidedText(text.section('\n', 0, 0), Qt::ElideLeft, room.width()));
        painter->setPen(text.contains(u'★') ? theme::color(Tone::Gold) : theme::colors().muted);
        painter->drawText(room, Qt::AlignHCenter | Qt::AlignBottom,
                          metrics.elidedText(text.section('\n', 1), Qt::ElideMiddle, room.width()));
    }
};

} // namespace

SampleTable::SampleTable(SampleModel& model, SampleStore& store)
    : m_model(model)
{
    setObjectName("sampleGrid");
    setAccessibleName(tr("Samples"));
    setHorizontalHeader(new SampleHeader(Qt::Horizontal, this));
    setVerticalHeader(new SampleHeader(Qt::Vertical, this));
    for (QHeaderView* header : {horizontalHeader(), verticalHeader()})
        header->setSectionResizeMode(QHeaderView::Fixed);
    setModel(&model);
    setItemDelegate(new ThumbnailDelegate(model, store, this));
    setShowGrid(false);
    setCornerButtonEnabled(false);
    setTabKeyNavigation(false);
    setHorizontalScrollMode(ScrollPerPixel);
    setVerticalScrollMode(ScrollPerPixel);
    connect(&store, &SampleStore::decoded, viewport(), qOverload<>(&QWidget::update));
}

void SampleTable::setCellSize(int side)
{
    for (QHeaderView* header : {horizontalHeader(), verticalHeader()})
        header->setDefaultSectionSize(side);
    scrollTo(currentIndex());
}

void SampleTable::paintEvent(QPaintEvent* event)
{
    QTableView::paintEvent(event);
    if (m_model.rowCount() > 0 || m_model.grid().run.empty())
        return;
    QPainter painter(viewport());
    painter.setPen(theme::colors().muted);
    painter.drawText(
        viewport()->rect().adjusted(60, 0, -60, 0), Qt::AlignCenter | Qt::TextWordWrap,
        m_model.grid().total > 0
            ? tr("No tag matches.")
            : tr("This run has no samples.\n\nCairn finds them in TensorBoard events, in W&B media, and in folders "
                 "such as "
                 "samples/ with a step or an epoch in the names. Evaluate makes more, with a command of your own."));
}

SamplePane::SamplePane(SampleStore& store, ImageZoom& zoom, const char* name)
    : m_store(store)
    , m_zoom(zoom)
    , m_text(new QPlainTextEdit(this))
{
    setObjectName(name);
    m_text->setReadOnly(true);
    m_text->setFrameShape(QFrame::NoFrame);
    m_text->setFocusPolicy(Qt::NoFocus);
    m_text->hide();
    connect(&store, &SampleStore::decoded, this, [this] {
        if (!m_decoded && isVisible())
            refresh();
    });
}

void SamplePane::showSample(const Sample* sample, const QString& caption)
{
    setAccessibleName(caption);
    m_sample = sample ? std::optional(*sample) : std::nullopt;
    refresh();
}

void SamplePane::refresh()
{
    const DecodedSample* decoded =
        m_sample && !isPlayed(*m_sample) ? m_store.get(*m_sample, SampleStore::largestSide) : nullptr;
    m_decoded = decoded ? std::optional(*decoded) : std::nullopt;
    const QString text = decoded ? decoded->text : QString();
    if (text != m_text->toPlainText())
        m_text->setPlainText(text);
    m_text->setVisible(!text.isEmpty());
    update();
}

QRect SamplePane::stage() const
{
    return rect().adjusted(4, 28, -4, -4);
}

QRectF SamplePane::imageArea() const
{
    const QSizeF size = fittedInto(m_decoded ? m_decoded->image.size() : QSize(1, 1), stage()).size() * m_zoom.factor;
    const QPointF centre(m_zoom.centre.x() * size.width(), m_zoom.centre.y() * size.height());
    return {QRectF(stage()).center() - centre, size};
}

void SamplePane::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    const bool hasImage = m_decoded && !m_decoded->image.isNull();
    QString caption = accessibleName();
    if (m_decoded && hasImage)
        caption += QString(" · %1 × %2").arg(m_decoded->fullSize.width()).arg(m_decoded->fullSize.height());
    painter.setPen(theme::colors().text);
    painter.drawText(QRect(0, 0, width(), 26), Qt::AlignCenter,
                     fontMetrics().elidedText(caption, Qt::ElideMiddle, width() - 12));
    painter.setClipRect(stage());
    painter.setPen(theme::colors().muted);
    if (!m_sample)
        painter.drawText(stage(), Qt::AlignCenter, tr("It has no such sample."));
    else if (m_decoded && hasImage)
        paintImage(painter, imageArea(), m_decoded->image);
    else if (m_text->isHidden())
        paintPlaceholder(painter, stage(), *m_sample, m_decoded ? &*m_decoded : nullptr);
}

void SamplePane::resizeEvent(QResizeEvent*)
{
    m_text->setGeometry(stage());
}

void SamplePane::moveCentre(QPointF centre)
{
    const double margin = 0.5 / m_zoom.factor;
    m_zoom.centre = {std::clamp(centre.x(), margin, 1 - margin), std::clamp(centre.y(), margin, 1 - margin)};
    Q_EMIT zoomed();
}

void SamplePane::wheelEvent(QWheelEvent* event)
{
    const QRectF before = imageArea();
    const double factor = std::clamp(m_zoom.factor * std::pow(1.25, event->angleDelta().y() / 120.0), 1.0, 32.0);
    const QPointF offset =
        (event->position() - QRectF(stage()).center()) * (1 - std::exchange(m_zoom.factor, factor) / factor);
    if (!before.isEmpty())
        moveCentre(m_zoom.centre + QPointF(offset.x() / before.width(), offset.y() / before.height()));
}

void SamplePane::mousePressEvent(QMouseEvent* event)
{
    m_grabbedAt = event->position();
}

void SamplePane::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF moved = std::exchange(m_grabbedAt, event->position()) - event->position();
    if (const QRectF area = imageArea(); !area.isEmpty())
        moveCentre(m_zoom.centre + QPointF(moved.x() / area.width(), moved.y() / area.height()));
}

} // namespace cairn::app
