// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/path.h"

#include <QWidget>

#include <memory>
#include <vector>

namespace Ui {
class EmptyPage;
}

namespace cairn::app {

class Session;

/// Stands in for the runs while there are none, and says why.
class EmptyPage : public QWidget {
    Q_OBJECT

public:
    explicit EmptyPage(QWidget* parent = nullptr);
    ~EmptyPage() override;

    void explain(const Session& session, const std::vector<Path>& recentFolders);

Q_SIGNALS:
    void openRequested();
    void remoteRequested();
    void folderChosen(const cairn::Path& folder);

private:
    std::unique_ptr<Ui::EmptyPage> m_ui;
};

} // namespace cairn::app
