// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <optional>

namespace cairn {

// A file of torch.save without its optimizer, scheduler and random state. Optimizers and schedulers are known by their
// structure, whatever their key. In a tuple or list a None takes their place. Everything else stays as it is.

/// About the size of the stripped file; nothing if there is nothing to drop.
Result<std::optional<std::uint64_t>> strippedSize(const SourcePtr& source, const Task& task);
Result<> writeStripped(const SourcePtr& source, ByteSink& sink, Task& task);

} // namespace cairn
