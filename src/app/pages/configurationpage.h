// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/session.h"

#include <QWidget>

class QLabel;
class QLineEdit;

namespace cairn::app {

class TableView;

/// The settings that the current run was started with, beside what the other runs have for them.
class ConfigurationPage : public QWidget {
    Q_OBJECT

public:
    explicit ConfigurationPage(QWidget* parent = nullptr);

    void attach(Session& session);
    TableView& table() const { return *m_table; }

protected:
    void showEvent(QShowEvent* event) override;

private:
    void rebuild();

    Session* m_session = nullptr;
    std::optional<LatestJob> m_job;
    QLabel* m_title;
    QLineEdit* m_search;
    TableView* m_table;
};

} // namespace cairn::app
