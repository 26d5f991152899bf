// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/inspection.h"
#include "app/jobs/jobrunner.h"

#include <QWidget>

namespace Ui {
class Inspector;
}

namespace cairn::app {

class Session;

/// The files, stored values and tensors of the selected checkpoint, and what is wrong with it.
class Inspector : public QWidget {
    Q_OBJECT

public:
    explicit Inspector(QWidget* parent = nullptr);
    ~Inspector() override;

    void attach(Session& session);

private:
    void showSelection();
    struct Opened {
        std::shared_ptr<const Inspection> inspection;
        Composition composition;
        std::uint64_t weights = 0; ///< elements
    };

    void showContents(const Result<Opened>& result);
    void showLists();
    void showFindings();

    std::unique_ptr<Ui::Inspector> m_ui;
    Session* m_session = nullptr;
    std::optional<LatestJob> m_job;
    std::optional<LatestJob> m_filtering;
    std::shared_ptr<const Inspection> m_inspection = std::make_shared<Inspection>();
    std::string m_signature; ///< of the checkpoint on show
    QStringList m_problems;  ///< met while opening it
};

} // namespace cairn::app
