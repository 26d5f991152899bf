// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/decodedsource.h"

namespace cairn {

/// Reads every frame of a zstd file. It cannot be cloned, so reading backwards starts again from the front.
std::unique_ptr<Decoder> zstdDecoder(SourcePtr input);

/// The size that the first frame declares, or else the size of the file.
Result<std::uint64_t> zstdInnerSize(ByteSource& input);

} // namespace cairn
