// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"

namespace cairn::cli {

/// All of cairnctl but its service. Returns the exit status.
int runProgram(Client& client, int argc, char** argv);

} // namespace cairn::cli
