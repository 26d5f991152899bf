// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"
#include "codec/pack/writer.h"

namespace cairn {

class Chains;

// As with staging.h, what these write has been synced, read back and matched, and on failure the caller removes
// `staged`.

/// A pack that stands alone.
Result<> stagePacked(FileSystem& fs, const Path& from, const Path& staged, Task& task);

/// Puts a pack of `from` in `store`, and stages a reference to it. Returns the size of the two.
/// `neighbour` is the reference whose pack becomes the base, if it is there and its chain has room.
Result<std::uint64_t> stageReference(FileSystem& fs, const Path& from, const Path& staged, const Path& store,
                                     const Path& neighbour, Task& task);

/// A pack of `input`, which stands in for the file `original`. `store` is where it will lie, unless it stands alone.
Result<pack::Reference> stagePackOf(FileSystem& fs, const pack::Input& input, const Path& original, const Path& store,
                                    const Path& staged, Task& task);
Result<> stageReferenceTo(FileSystem& fs, const pack::Reference& reference, const Path& original, const Path& staged);

/// For coding a pack of a store anew, against another of them or, if `base` is empty, against none.
Result<pack::Input> rebasingInput(FileSystem& fs, const Path& pack, const Path& base, const Task& task);

/// Deletes the packs of `home` that nothing keeps, first re-basing those that depend on them. The caller holds the
/// lock. Each step replaces a pack by one of the same original, atomically, so it may stop anywhere and needs no
/// journal. It goes on past a failure, and returns the first.
Result<> clearUnusedPacks(FileSystem& fs, const Chains& chains, const Path& home, Task& task);

} // namespace cairn
