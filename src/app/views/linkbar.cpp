// SPDX-License-Identifier: GPL-3.0-or-later
#include "app/views/linkbar.h"

#include "app/poller.h"
#include "app/strings.h"
#include "app/views/parts.h"

#include <QLabel>
#include <QPushButton>

namespace cairn::app {

void LinkBar::attach(Session& session, const Poller& poller)
{
    QLabel* text = plainLabel("");
    text->setObjectName("linkText");
    text->setWordWrap(true);
    auto* reconnect = new QPushButton(tr("Reconnect"));
    reconnect->setObjectName("reconnect");
    QHBoxLayout* row = rowOf({text, reconnect});
    row->setStretch(0, 1);
    row->setContentsMargins(16, 3, 8, 3);
    setLayout(row);
    hide();

    connect(reconnect, &QPushButton::clicked, &session, &Session::refresh);
    connect(&poller, &Poller::reachChanged, this, [this, text, &session](const QString& why) {
        text->setText(
            tr("%1 is out of reach, and this is how it last was: %2").arg(shown(hostOf(session.folder())), why));
        setVisible(!why.isEmpty());
    });
}

} // namespace cairn::app
