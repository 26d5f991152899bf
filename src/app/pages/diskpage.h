// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <QWidget>

namespace Ui {
class DiskPage;
}

namespace cairn::app {

/// Where the space goes, and ways to get it back, the largest first.
class DiskPage : public QWidget {
    Q_OBJECT

public:
    explicit DiskPage(QWidget* parent = nullptr);
    ~DiskPage() override;

    void attach(Session& session);

Q_SIGNALS:
    void leftoversRequested();
    void pruneRequested();
    void stripRequested();
    void compressionRequested();
    void trashRequested();

protected:
    void showEvent(QShowEvent* event) override;

private:
    void refresh();
    void survey();
    void showUsage();
    void showSuggestions();

    std::unique_ptr<Ui::DiskPage> m_ui;
    Session* m_session = nullptr;
    std::optional<LatestJob> m_job;
    bool m_isStale = true;
    std::optional<std::uint64_t> m_free;
    std::optional<Savings> m_surveyed; ///< what only opening the checkpoints tells
};

} // namespace cairn::app
