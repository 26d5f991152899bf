// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/hosts.h"

#include <QObject>

#include <memory>
#include <mutex>
#include <vector>

namespace cairn::app {

/// Puts what ssh asks to the user, in a dialog of the active window. It keeps no answer.
class LoginPrompts : public QObject {
    Q_OBJECT

public:
    LoginPrompts();

    /// This must outlive it.
    Prompter prompter();

Q_SIGNALS:
    void promptPending(QPrivateSignal);

private:
    struct Exchange;

    Result<std::string> ask(const Prompt& prompt, const Task& task);
    void showPending();
    void show(const std::shared_ptr<Exchange>& exchange);

    std::mutex m_mutex; ///< guards the list and every exchange
    std::vector<std::shared_ptr<Exchange>> m_pending;
};

} // namespace cairn::app
