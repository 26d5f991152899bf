// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"

#include <QWidget>

namespace Ui {
class CompressOptions;
}

namespace cairn::app {

class CompressOptionsForm : public QWidget {
    Q_OBJECT

public:
    explicit CompressOptionsForm(QWidget* parent = nullptr);
    ~CompressOptionsForm() override;

    CompressRequest options() const;
    /// The first estimates also choose the recommended way, unless the user has chosen.
    void showEstimates(const Preview& plan);

Q_SIGNALS:
    void changed();

private:
    void showAccess(const CompressDetails& details);

    std::unique_ptr<Ui::CompressOptions> m_ui;
    bool m_isChosen = false;
};

} // namespace cairn::app
