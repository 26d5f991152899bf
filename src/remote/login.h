// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/hosts.h"
#include "api/pipe/connection.h"

#include <memory>

namespace cairn {

/// Logs in with ssh, uploads the agent unless it is there, and starts it: all in one connection, so that a one-time
/// code is asked for once.
Result<std::unique_ptr<Connection>> logIn(const std::string& origin, const Prompter& prompter, Task& task);

} // namespace cairn
