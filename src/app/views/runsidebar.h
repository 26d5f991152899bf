// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QWidget>

#include <memory>

namespace Ui {
class RunSidebar;
}

namespace cairn::app {

class RunTreeModel;
class Session;

/// The tree of runs. Choosing one makes it the session's current run.
class RunSidebar : public QWidget {
    Q_OBJECT

public:
    explicit RunSidebar(QWidget* parent = nullptr);
    ~RunSidebar() override;

    void attach(Session& session);

Q_SIGNALS:
    void menuRequested(const QPoint& globalPosition);

private:
    void showTotals(const Session& session);

    std::unique_ptr<Ui::RunSidebar> m_ui;
    RunTreeModel* m_model = nullptr;
};

} // namespace cairn::app
