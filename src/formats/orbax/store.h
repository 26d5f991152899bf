// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/allowance.h"
#include "formats/parts.h"

namespace cairn::orbax {

/// Opens the value of one key. It does not need the Parts that it came from.
using ValueOpener = std::function<Result<SourcePtr>()>;

struct StoredBytes {
    Path file;
    std::uint64_t size = 0;
    ValueOpener open;
    bool isOpen = false;        ///< its file is, so that holding on to it costs nothing
    bool isIndependent = false; ///< what `open` gives is, in the sense of ByteSource
};

/// What TensorStore calls a key-value store. Orbax keeps its zarr arrays in one.
using Store = std::map<std::string, StoredBytes>;

/// The newest version of the OCDBT database at `place`, which is empty or ends in a slash. Every node's CRC is checked,
/// and that every value lies within its file.
Result<Store> readOcdbt(Parts& parts, const std::string& place, Allowance& allowance, const Task& task);

} // namespace cairn::orbax
