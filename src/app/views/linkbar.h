// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QFrame>

namespace cairn::app {

class Poller;
class Session;

/// Stays for as long as the folder's machine is out of reach.
class LinkBar : public QFrame {
    Q_OBJECT

public:
    using QFrame::QFrame;

    void attach(Session& session, const Poller& poller);
};

} // namespace cairn::app
