// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/views/sampleviews.h"

class QCheckBox;
class QLineEdit;
class QPushButton;
class QSlider;
class QStackedLayout;

namespace cairn::app {

/// What the current run made at each checkpoint, to choose by. A cell selects its checkpoint.
///
/// Enter shows a sample at full size, where the arrows go on working and Escape goes back. S holds one beside it.
class SamplesPage : public QWidget {
    Q_OBJECT

public:
    explicit SamplesPage(QWidget* parent = nullptr);

    /// `actions` act on the selected checkpoint, and get a button each.
    void attach(Session& session, const QList<QAction*>& actions);
    bool eventFilter(QObject* watched, QEvent* event) override;

Q_SIGNALS:
    void menuRequested(const QPoint& globalPosition);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void makeLayout(const QList<QAction*>& actions);
    void reload();
    void rebuild();
    void present(std::shared_ptr<const SampleGrid> grid);
    void followCell();
    void activate();
    void setViewing(bool isViewing);
    void toggleSideBySide();
    void showPanes();
    bool handleKey(QKeyEvent* event);

    Session* m_session = nullptr;
    std::optional<LatestJob> m_finding;
    std::optional<LatestJob> m_arranging;
    bool m_isStale = false; ///< the run changed while its samples were being looked for
    Path m_listedRun;
    std::shared_ptr<const SampleList> m_list = std::make_shared<SampleList>();
    SampleModel* m_model;
    SampleStore* m_store = nullptr;
    ImageZoom m_zoom;
    QString m_held; ///< the name of the column on the left; empty unless two are side by side

    QLabel* m_title;
    QLabel* m_problem;
    QLineEdit* m_search;
    QCheckBox* m_unsaved;
    QSlider* m_size;
    QPushButton* m_view;
    QPushButton* m_sideBySide;
    QStackedLayout* m_stack = nullptr;
    SampleTable* m_table = nullptr;
    QWidget* m_viewer = nullptr;
    SamplePane* m_heldPane = nullptr;
    SamplePane* m_currentPane = nullptr;
};

} // namespace cairn::app
