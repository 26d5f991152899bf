// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/pipe/connection.h"
#include "remote/router.h"

#include "api/hosts.h"
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

namespace cairn {

/// One other machine. It connects when it is first asked something, and again after the link has dropped. A request
/// with effects is never sent twice.
class Host final : public Client {
public:
    Host(std::string origin, RouterOptions options);

    Result<std::any> send(const Request& request, Task& task, const PartReceiver& receiver) override;

private:
    using Clock = std::chrono::steady_clock;

    /// Only what the user has just asked for may lead to a prompt, or to another attempt soon after a failure.
    enum class Initiative { Automatic, User };

    Result<std::shared_ptr<Connection>> connection(Initiative initiative, Task& task);
    Result<std::shared_ptr<Connection>> connect(Initiative initiative, Task& task);
    Result<std::any> forward(const Request& request, Task& task, const PartReceiver& receiver);
    Preview remember(Preview plan);
    Result<Outcome> apply(ApplyRequest request, Task& task);
    Result<Outcome> learnAftermath(const Preview& plan, Task& task);

    const std::string m_origin;
    const RouterOptions m_options;

    std::mutex m_plansMutex;
    std::deque<Preview> m_plans; ///< the latest few

    std::mutex m_mutex; ///< guards the rest, and is held through a login
    std::shared_ptr<Connection> m_connection;
    HostSettings m_settings;        ///< as they were at its login
    std::optional<Error> m_failure; ///< of the last attempt
    Clock::time_point m_failedAt;
    std::chrono::seconds m_pause{0};
    std::atomic<bool> m_needsUser = false; ///< the last login asked something
};

} // namespace cairn
