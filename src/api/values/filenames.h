// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <string>
#include <string_view>

namespace cairn {

// A wrapper's suffix, such as `.gz`, is ignored.

/// Lower-cased and without the dot: "pt" for "a.PT.gz", "pth.tar" for "a.pth.tar", empty for "loss=0.25".
std::string extensionOf(std::string_view fileName);

/// The name without its extension or a wrapper's suffix.
std::string_view stemOf(std::string_view fileName);

/// Whether checkpoints are saved under this extension, whether or not Cairn has a reader for it.
bool hasCheckpointExtension(std::string_view fileName);

} // namespace cairn
