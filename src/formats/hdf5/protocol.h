// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <cstdint>

namespace cairn::hdf5 {

// How Cairn talks to `hdf5-reader`, a process of its own that holds libhdf5. That library is slow to load, and can
// crash or loop on a damaged file. The process opens no file: it asks Cairn for the bytes.

enum class Say : std::uint64_t {
    Request, ///< to the reader, as CBOR: `size`, and to read values also `name`, `origin` and `shape`
    Want,    ///< to Cairn: an offset and a length
    Data,    ///< to the reader: those bytes, or none if they cannot be read
    Answer,  ///< to Cairn: the listing likewise, or the values as they are stored
    Failed,  ///< to Cairn: what libhdf5 said
};

/// Comes before the bytes of each message.
struct Header {
    Say kind = Say::Failed;
    std::uint64_t length = 0;
};

struct Range {
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

inline constexpr std::uint64_t longestMessage = std::uint64_t(512) << 20;

} // namespace cairn::hdf5
