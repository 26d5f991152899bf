// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/summarycard.h"

#include "app/views/elidedlabel.h"

#include <QPainter>
#include <QVBoxLayout>

namespace cairn::app {

SummaryCard::SummaryCard(QWidget* parent)
    : QAbstractButton(parent)
    , m_caption(new ElidedLabel(this))
    , m_value(new ElidedLabel(this))
    , m_detail(new ElidedLabel(this))
{
    setCursor(Qt::PointingHandCursor);
    setFocusPolicy(Qt::TabFocus);
    setAttribute(Qt::WA_Hover);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred);
    m_caption->setProperty("role", "caption");
    m_value->setProperty("role", "heading");
    m_detail->setProperty("role", "caption");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(12, 9, 12, 9);
    layout->setSpacing(2);
    for (QWidget* label : {m_caption, m_value, m_detail})
        layout->addWidget(label);
}

void SummaryCard::setContent(const QString& caption, const QString& value, const QString& detail, Tone tone)
{
    m_caption->setText(caption);
    m_value->setText(value);
    m_detail->setText(detail);
    theme::setTone(m_value, tone);

    setAccessibleName(QStringList{caption, value, detail}.join(", "));
}

void SummaryCard::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(underMouse() || hasFocus() ? theme::color(Tone::Accent) : theme::colors().border);
    painter.setBrush(theme::colors().surface);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8);
}

} // namespace cairn::app
