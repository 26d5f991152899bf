// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"

// Comparisons that read every byte. Nothing less may justify a removal.

namespace cairn {

struct Tensor;

/// Of the types, shapes and elements of the tensors, whatever their order. With `byName`, of their names too.
Result<std::string> digestOfTensors(const std::vector<const Tensor*>& tensors, bool byName, const Task& task);

/// Whether `holder` has every file of `copy`, or else every tensor of it. False if either cannot be read.
/// Only a stop fails the call.
Result<bool> holdsAllOf(FileSystem& fs, const Checkpoint& holder, const Checkpoint& copy, const Task& task);

/// Only the first of those: no file of `copy` has anything that would be lost with it.
bool holdsEveryFileOf(FileSystem& fs, const Checkpoint& holder, const Checkpoint& copy, const Task& task);

/// Whether two files hold the same once they are unpacked. False if either cannot be read.
bool unpackToSame(FileSystem& fs, const Path& one, const Path& other, const Task& task);

} // namespace cairn
