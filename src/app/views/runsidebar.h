// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QWidget>

#include "base/path.h"
#include <memory>

namespace Ui {
class RunSidebar;
}

namespace cairn::app {

class RunTreeModel;
class Session;

/// The pages, and the tree of runs. Choosing a run makes it the current one; a plain click shows it alone, and one
/// with Ctrl adds it to the plot or the charts.
class RunSidebar : public QWidget {
    Q_OBJECT

public:
    explicit RunSidebar(QWidget* parent = nullptr);
    ~RunSidebar() override;

    /// `pages` are the actions that go to each page.
    void attach(Session& session, const QList<QAction*>& pages);

    bool eventFilter(QObject* watched, QEvent* event) override;

Q_SIGNALS:
    void menuRequested(const QPoint& globalPosition);
    void folderMenuRequested(const cairn::Path& folder, const QPoint& globalPosition);

private:
    void connectSweep();
    void fitSizes();
    void click(const QModelIndex& index);
    void showTotals(const Session& session);

    std::unique_ptr<Ui::RunSidebar> m_ui;
    Session* m_session = nullptr;
    RunTreeModel* m_model = nullptr;
    bool m_sweepHasChanged = false; ///< since the mouse was pressed, as by a click on a check box
};

} // namespace cairn::app
