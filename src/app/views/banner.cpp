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
    , m_timer(new QTimer(this))
    , m_text(new QLabel(this))
    , m_button(new QPushButton(this))
{
    m_text->setObjectName("bannerText");
    m_button->setObjectName("bannerAction");
    m_text->setTextFormat(Qt::PlainText);
    m_text->setWordWrap(true);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    auto* close = new QToolButton(this);
    close->setIcon(theme::icon("close", Tone::Muted));
    close->setAccessibleName(tr("Dismiss"));

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(16, 3, 8, 3);
    layout->addWidget(m_text, 1);
    layout->addWidget(m_button);
    layout->addWidget(close);
    connect(close, &QToolButton::clicked, this, &QWidget::hide);
    connect(m_button, &QPushButton::clicked, this, [this] { m_action(); });
    m_timer->setObjectName("bannerTimer");
    connect(m_timer, &QTimer::timeout, this, [this] {
        if (underMouse())
            return;
        m_timer->stop();
        hide();
    });
    m_button->hide();
    hide();
}

void Banner::present(const Message& notice)
{
    m_text->setText(notice.text);
    m_action = notice.action;
    m_button->setText(notice.actionText);
    m_button->setVisible(m_action != nullptr);
    theme::setTone(this, notice.tone);
    setVisible(!notice.text.isEmpty());
    const bool needsThought = notice.tone >= Tone::Warning || notice.action;
    m_timer->start(std::chrono::seconds(needsThought ? 20 : 8));
}

} // namespace cairn::app
