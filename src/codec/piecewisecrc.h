// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <mutex>
#include <vector>

namespace cairn {

/// The CRC-32 of a stream whose pieces arrive a little out of order, or more than once, from any thread.
class PiecewiseCrc {
public:
    struct Stretch {
        std::uint64_t begin = 0;
        std::uint64_t end = 0;
        std::uint32_t crc = 0;
    };

    /// A piece that starts within known() always extends it. One beyond may be forgotten, since few gaps are kept.
    void add(std::uint64_t offset, Bytes bytes);
    /// From the start of the stream to the first gap.
    Stretch known() const;

private:
    mutable std::mutex m_mutex;
    Stretch m_known;
    std::vector<Stretch> m_ahead; ///< sorted, and all beyond `m_known`
};

} // namespace cairn
