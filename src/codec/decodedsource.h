// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <optional>

namespace cairn {

/// A decompressor that reads its own input, from the front.
class Decoder {
public:
    virtual ~Decoder() = default;

    /// Fills `out`, and returns less only at the end of the stream, once its checksums have been checked.
    virtual Result<std::size_t> decode(MutableBytes out) = 0;
    /// A decoder that carries on from the same place, or null if the codec cannot make one.
    virtual std::unique_ptr<Decoder> clone() const = 0;
};

using DecoderFactory = std::function<std::unique_ptr<Decoder>()>;

/// Random access to a compressed stream in bounded memory. Decodes it all once, to learn its size and check it.
/// Reads also stop with `task`.
Result<SourcePtr> decodedSource(DecoderFactory factory, Path path, const Task& task);

/// The same for a stream whose size is recorded elsewhere. Decodes nothing until it is read.
SourcePtr decodedSource(DecoderFactory factory, Path path, std::uint64_t size, const Task& task);

} // namespace cairn
