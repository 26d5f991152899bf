// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "app/models/tensortree.h"

#include <QWidget>

namespace Ui {
class TensorPanel;
}

namespace cairn::app {

class Session;

/// The tree of a checkpoint's tensors, with the statistics and histogram of the one that is selected.
class TensorPanel : public QWidget {
    Q_OBJECT

public:
    explicit TensorPanel(QWidget* parent = nullptr);
    ~TensorPanel() override;

    void attach(Session& session);
    /// The tensor of the same name stays selected, so that one can be followed from checkpoint to checkpoint.
    void present(const std::shared_ptr<const Inspection>& inspection, const std::string& filter);

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void adopt(std::shared_ptr<const TensorTree> tree, bool isFiltered);
    void showTensor();

    std::unique_ptr<Ui::TensorPanel> m_ui;
    Session* m_session = nullptr;
    TensorTreeModel m_model;
    std::optional<LatestJob> m_building;
    std::optional<LatestJob> m_counting;
    Path m_checkpoint;
    std::optional<std::string> m_followed;
};

} // namespace cairn::app
