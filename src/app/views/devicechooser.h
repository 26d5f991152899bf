// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <QComboBox>

namespace cairn::app {

class Session;

/// Chooses the device for validating and comparing. The GPUs are listed once it is opened, since that loads LibTorch.
class DeviceChooser : public QComboBox {
    Q_OBJECT

public:
    explicit DeviceChooser(Session& session, QWidget* parent = nullptr);

    void showPopup() override;

private:
    Session& m_session;
    bool m_asked = false;
};

} // namespace cairn::app
