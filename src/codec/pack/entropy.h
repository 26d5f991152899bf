// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <array>
#include <cstdint>

namespace cairn::pack {

/// A count of 1/256ths of a bit. Floating point could choose differently on another CPU, and so change the pack.
using Cost = std::uint32_t;
inline constexpr Cost oneBit = 256;

/// Judges from a sample of bytes what an entropy coder would spend on each.
class Histogram {
public:
    static constexpr std::size_t mostSamples = 1024;

    /// A step that takes at most `mostSamples` of `count` things. It is odd, so as not to follow a tensor's columns.
    static std::size_t strideFor(std::size_t count) { return (count + mostSamples - 1) / mostSamples | 1; }

    /// At most `mostSamples` times.
    void add(std::uint8_t byte) { ++m_counts[byte]; }
    Cost costPerByte() const;

private:
    std::array<std::uint16_t, 256> m_counts{};
};

/// Of `count` bytes that lie `step` apart.
Cost sampleCost(const char* first, std::size_t count, std::size_t step = 1);

} // namespace cairn::pack
