// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/filenames.h"
#include "api/values/weights.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

// What files and tensors are for, judged by the names that trainers give them. A wrapper's suffix is ignored.

/// Whether a file of a checkpoint folder must be unpacked before a trainer can load it. `vocab.txt.gz` is meant to be
/// so.
bool isCompressedPart(std::string_view fileName);
/// Whether it is a name that a save uses until it is complete.
bool isTemporaryName(std::string_view fileName);

/// Whether any component of a relative path has such a name.
bool isWithinTemporary(std::string_view path);

Role roleOfFile(std::string_view fileName);
Role roleOfTensor(std::string_view name, std::size_t rank);

/// Whether a flat key, such as `optimizer.state.3.exp_avg`, can only be of an optimizer.
bool isOptimizerKey(std::string_view key);
/// The name of the folder directly in `checkpoint` that `file` lies in, if that is an optimizer's, as `optimizer_0` is.
std::string_view optimizerFolderOf(std::string_view file, std::string_view checkpoint);

} // namespace cairn
