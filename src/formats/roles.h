// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

// What files and tensors are for, judged by the names that trainers give them. A wrapper's suffix is ignored.

/// Lower-cased and without the dot: "pt" for "a.PT.gz", "pth.tar" for "a.pth.tar", empty for "loss=0.25".
std::string extensionOf(std::string_view fileName);
/// The name without its extension or a wrapper's suffix.
std::string_view stemOf(std::string_view fileName);
/// Whether checkpoints are saved under this extension, whether or not Cairn has a reader for it.
bool hasCheckpointExtension(std::string_view fileName);
/// Whether a file of a checkpoint folder must be unpacked before a trainer can load it. `vocab.txt.gz` is meant to be
/// so.
bool isCompressedPart(std::string_view fileName);
/// Whether it is a name that a save uses until it is complete.
bool isTemporaryName(std::string_view fileName);

/// Whether any component of a relative path has such a name.
bool isWithinTemporary(std::string_view path);

enum class Role : std::uint8_t {
    Weights,
    Optimizer,
    Other, ///< schedulers, random states, counters, best scores so far
};

std::string_view nameOf(Role role);
Role roleOfFile(std::string_view fileName);
Role roleOfTensor(std::string_view name, std::size_t rank);

/// Whether a flat key, such as `optimizer.state.3.exp_avg`, can only be of an optimizer.
bool isOptimizerKey(std::string_view key);
/// The name of the folder directly in `checkpoint` that `file` lies in, if that is an optimizer's, as `optimizer_0` is.
std::string_view optimizerFolderOf(std::string_view file, std::string_view checkpoint);

} // namespace cairn
