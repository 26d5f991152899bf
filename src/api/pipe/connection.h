// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"

namespace cairn {

/// Starts `command`, which runs `cairnctl serve` and whose first word is a path, and shakes hands with it.
/// The program is ended when the client is destroyed. If it ends sooner, every request fails.
Result<std::unique_ptr<Client>> connectTo(const std::vector<std::string>& command, const Task& task);

/// The way to an agent, which is a `cairnctl serve --agent` on another machine. One thread may send while another
/// receives.
class Channel {
public:
    virtual ~Channel() = default;

    virtual Result<> send(Bytes bytes, const Task& task) = 0;
    /// Whatever comes next, which is at least one byte.
    virtual Result<std::string> receiveSome(const Task& task) = 0;
    /// Ends a wait to receive at once, in whichever thread.
    virtual void stopReceiving() = 0;
};

/// Its requests and replies have paths of that origin. Once the channel has failed, every request fails as
/// Disconnected.
class Connection : public Client {
public:
    virtual bool hasEnded() = 0;
};

std::unique_ptr<Connection> connectToAgent(std::unique_ptr<Channel> channel, const std::string& origin);

} // namespace cairn
