// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "formats/orbax/store.h"
#include "formats/sources.h"

namespace cairn::orbax {

/// Reads the arrays of one store, in version 2 or 3 of zarr.
struct ZarrReader {
    const Store& store;
    Path folder;           ///< to name in errors
    bool storesEveryChunk; ///< if not, one that is absent holds the fill value
    Allowance& allowance;
    const Task& task;
    Contents& contents; ///< gets the sources to verify
    std::shared_ptr<ChunkSources> chunks = std::make_shared<ChunkSources>(16);

    /// The array whose keys begin with `key` and a slash.
    Result<Tensor> read(const std::string& key, const std::string& name) const;
};

} // namespace cairn::orbax
