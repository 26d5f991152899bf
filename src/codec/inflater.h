// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "codec/decodedsource.h"

namespace cairn {

/// Reads every member of a gzip file and checks each trailer.
std::unique_ptr<Decoder> gzipDecoder(SourcePtr input);
/// Reads a bare deflate stream, as in a zip member.
std::unique_ptr<Decoder> deflateDecoder(SourcePtr input);

} // namespace cairn
