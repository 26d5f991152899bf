// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/diskmap.h"

#include <QWidget>

#include <memory>
#include <optional>

namespace Ui {
class DiskPage;
}

namespace cairn::app {

class Cleanups;

/// Where the space of a folder goes, and ways to get it back, the largest first. It zooms into any folder in that.
class DiskPage : public QWidget {
    Q_OBJECT

public:
    explicit DiskPage(QWidget* parent = nullptr);
    ~DiskPage() override;

    void attach(Session& session, Cleanups& cleanups);
    void zoomTo(const Path& folder);

Q_SIGNALS:
    void folderMenuRequested(const cairn::Path& folder, const QPoint& globalPosition);
    void runMenuRequested(const QPoint& globalPosition);
    void checkpointMenuRequested(const QPoint& globalPosition);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void refresh();
    void measure();
    void remap();
    void survey();
    void showUsage();
    void showTrail();
    void showShares();
    void showSuggestions();

    std::unique_ptr<Ui::DiskPage> m_ui;
    Session* m_session = nullptr;
    std::optional<LatestJob> m_measuring;
    std::optional<LatestJob> m_mapping;
    std::optional<LatestJob> m_surveying;
    // Whether the runs have changed since each of those began.
    bool m_usageIsStale = true;
    bool m_mapIsStale = true;
    bool m_savingsAreStale = true;

    Path m_folder; ///< on show
    std::optional<std::uint64_t> m_free;
    std::shared_ptr<const DiskUsage> m_usage; ///< of the session's whole folder
    std::shared_ptr<const DiskNode> m_map;
    std::optional<Savings> m_savings; ///< of the folder on show
};

} // namespace cairn::app
