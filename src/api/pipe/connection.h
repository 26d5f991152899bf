// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"

namespace cairn {

/// Starts `command`, which runs `cairnctl serve` and whose first word is a path, and shakes hands with it.
/// The program is ended when the client is destroyed. If it ends sooner, every request fails.
Result<std::unique_ptr<Client>> connectTo(const std::vector<std::string>& command, const Task& task);

} // namespace cairn
