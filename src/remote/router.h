// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"
#include "api/hosts.h"

#include <memory>

namespace cairn {

struct RouterOptions {
    Prompter prompter; ///< with none, ssh asks on the terminal
    /// For how long a change whose link has dropped tries to get back, to learn what became of it.
    std::chrono::seconds patience{20};
};

/// Gives each request to the machine that its paths are on: to an agent for `ssh://`, and otherwise to `local`, which
/// must outlive it.
std::unique_ptr<Client> makeRouter(Client& local, RouterOptions options = {});

} // namespace cairn
