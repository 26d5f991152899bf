// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QFrame>

class QLabel;
class QPushButton;

namespace cairn::app {

struct Notice;

/// Tells of results and errors without blocking the window.
class Banner : public QFrame {
    Q_OBJECT

public:
    explicit Banner(QWidget* parent = nullptr);

    void present(const Notice& notice);

Q_SIGNALS:
    void undoRequested();

private:
    QLabel* m_text;
    QPushButton* m_undo;
};

} // namespace cairn::app
