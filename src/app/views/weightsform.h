// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/changes.h"

#include <QWidget>

namespace Ui {
class WeightsForm;
}

namespace cairn::app {

/// The options of an export or an average.
class WeightsForm : public QWidget {
    Q_OBJECT

public:
    enum class Use { Export, AverageSelection, AverageRun };

    WeightsForm(Use use, const Path& destination, QWidget* parent);
    ~WeightsForm() override;

    void setModels(const std::vector<std::string>& models);

    ExportRequest exportOptions() const;
    AverageRequest averageOptions() const;

Q_SIGNALS:
    void changed();

private:
    ModelChoice model() const;
    std::optional<DType> dtype() const;
    void chooseExtras();
    void setExtras(const QStringList& files);

    std::unique_ptr<Ui::WeightsForm> m_ui;
    std::vector<std::string> m_models;
    std::vector<Path> m_extras;
};

} // namespace cairn::app
