// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/pack/container.h"

// A reference names its pack but not the place of it, so that a run can be moved.

namespace cairn::pack {

/// The pack that a reference stands for: in a store above it, or else in one that is known or close by.
Result<Path> findPack(FileSystem& fs, const Path& reference, const Id& id);

/// Lets references that have left a run find its store. It is noted in the user's cache, if that can be written.
void rememberStore(const Path& store);

} // namespace cairn::pack
