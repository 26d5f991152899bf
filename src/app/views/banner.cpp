// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/banner.h"

#include "app/session.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QToolButton>

namespace cairn::app {

Banner::Banner(QWidget* parent)
    : QFrame(parent)
    , m_text(new QLabel(this))
    , m_undo(new QPushButton(tr("Undo…"), this))
{
    m_text->setObjectName("bannerText");
    m_text->setTextFormat(Qt::PlainText);
    m_text->setWordWrap(true);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* close = new QToolButton(this);
    close->setIcon(theme::icon("close", Tone::Muted));
    close->setAccessibleName(tr("Dismiss"));

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(16, 3, 8, 3);
    layout->addWidget(m_text, 1);
    layout->addWidget(m_undo);
    layout->addWidget(close);
    connect(close, &QToolButton::clicked, this, &QWidget::hide);
    connect(m_undo, &QPushButton::clicked, this, &Banner::undoRequested);
    hide();
}

void Banner::present(const Notice& notice)
{
    m_text->setText(notice.text);
    m_undo->setVisible(notice.offersUndo);
    theme::setTone(this, notice.tone);
    setVisible(!notice.text.isEmpty());
}

} // namespace cairn::app
