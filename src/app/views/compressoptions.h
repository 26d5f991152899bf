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
    void showEstimates(const Preview& plan);

Q_SIGNALS:
    void changed();

private:
    std::unique_ptr<Ui::CompressOptions> m_ui;
};

} // namespace cairn::app
