// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/client.h"

namespace cairn {

/// Answers the requests that come on the descriptor `input`, several at once, until it ends and all are answered.
/// A stop, or an `output` that nobody reads any more, cancels them instead. It fails if there was no handshake.
/// With `mostSilence`, the client is far away: the end of the input cancels them too, and so does that long without
/// any.
Result<> serve(Client& service, int input, int output, const Task& task,
               std::optional<std::chrono::milliseconds> mostSilence = {});

} // namespace cairn
