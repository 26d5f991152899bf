// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QFrame>
#include <QTimer>

#include <functional>

class QLabel;
class QPushButton;

namespace cairn::app {

struct Message;

/// Tells of results and errors without blocking the window. It goes by itself, and the jobs panel keeps what it said.
class Banner : public QFrame {
    Q_OBJECT

public:
    explicit Banner(QWidget* parent = nullptr);

    void present(const Message& notice);

private:
    QTimer* m_timer;
    QLabel* m_text;
    QPushButton* m_button;
    std::function<void()> m_action;
};

} // namespace cairn::app
