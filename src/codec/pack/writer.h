// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/pack/cutting.h"

namespace cairn::pack {

struct Input {
    SourcePtr source;
    std::vector<Region> tensors;
    SourcePtr base; ///< the original of the pack to code against; may be null
    Id baseId;
};

/// Writes a pack on every core, advancing `task` by the size of the input. The bytes depend on neither the number of
/// cores nor their kind. If no chunk gains by the base, the pack names none.
/// The id of the reference is made from the checksums of the input, so another file has it only by a rare chance.
Result<Reference> write(const Input& input, ByteSink& output, Task& task);

/// What write() would write: exact for a small input, and otherwise judged from samples spread over it.
Result<std::uint64_t> estimateSize(const Input& input, const Task& task);

} // namespace cairn::pack
