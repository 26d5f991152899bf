// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/json.h"

namespace cairn::hdf5 {

/// Has a reader process answer a request about `file`; see protocol.h. Any thread may call it.
/// If the process crashes or runs out of time or memory, the file is Unsupported.
Result<std::string> ask(ByteSource& file, Json request, const Task& task);

} // namespace cairn::hdf5
