// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

namespace cairn {

/// Writes `input` as one gzip member, using every core. The bytes do not depend on the number of cores.
Result<> writeGzip(ByteSource& input, ByteSink& output, int level, Task& task);

/// What writeGzip() would write: exact for a small input, and otherwise judged from samples spread over it.
Result<std::uint64_t> estimateGzipSize(ByteSource& input, int level);

} // namespace cairn
