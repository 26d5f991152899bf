// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <optional>

namespace cairn {

// A file of torch.save or safetensors, compressed or not, without its optimizer, scheduler and random state.
// Optimizers and schedulers are known by their structure, whatever their key, and flattened ones by their keys. In a
// tuple or list a None takes their place. Everything else stays as it is.

/// About the size of the stripped file; nothing if there is nothing to drop, or it is of another format.
Result<std::optional<std::uint64_t>> strippedSize(const SourcePtr& file, const Task& task);
Result<> writeStripped(const SourcePtr& file, ByteSink& sink, Task& task);

} // namespace cairn
