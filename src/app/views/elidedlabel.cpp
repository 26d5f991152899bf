// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/elidedlabel.h"

#include "app/strings.h"

#include <QEvent>
#include <QPainter>

namespace cairn::app {

ElidedLabel::ElidedLabel(QWidget* parent)
    : QLabel(parent)
{
    setTextFormat(Qt::PlainText);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

bool ElidedLabel::event(QEvent* event)
{
    if (event->type() == QEvent::ToolTip)
        setToolTip(fontMetrics().horizontalAdvance(text()) > width() ? asToolTip(text()) : QString());
    return QLabel::event(event);
}

void ElidedLabel::paintEvent(QPaintEvent*)
{
    QPainter(this).drawText(contentsRect(), int(alignment()),
                            fontMetrics().elidedText(text(), Qt::ElideMiddle, contentsRect().width()));
}

} // namespace cairn::app
