// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <array>
#include <vector>

namespace cairn {

/// Memory that is reused for one block of a stream after another.
/// It starts on a cache line. A large block from malloc starts 16 bytes into a page, and AMD's Zen 3 takes three times
/// as long to copy whole pages to such a place.
class Buffer {
public:
    /// The first `size` bytes. It grows if it must, keeps its contents, and never shrinks.
    MutableBytes room(std::size_t size)
    {
        if (m_lines.size() * sizeof(Line) < size)
            m_lines.resize((size + sizeof(Line) - 1) / sizeof(Line));
        return {reinterpret_cast<char*>(m_lines.data()), size};
    }

private:
    struct alignas(64) Line {
        std::array<char, 64> bytes;
    };

    std::vector<Line> m_lines;
};

} // namespace cairn
