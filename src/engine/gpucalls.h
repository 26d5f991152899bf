// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"
#include "engine/module.h"

namespace cairn::gpu {

// What Cairn and its GPU worker send each other. They are of one build, so the structs go as they are in memory.

enum class Work : std::uint8_t { CountNonFinite, Moments, Histogram, Difference, Mean };

/// Each of its chunks follows, as a ChunkHeader and the bytes.
struct Call {
    Work work = Work::CountNonFinite;
    DType dtype = DType::Float32; ///< of a mean
    int gpu = noGpu;
    std::uint64_t chunks = 0;
    std::uint64_t resultBytes = 0;
    double low = 0;
    double high = 0;
};

struct ChunkHeader {
    DType dtype = DType::Float32;
    std::uint64_t bytes = 0;
};

/// The result follows, or the words of an error. The worker begins with one that has its version of LibTorch, and one
/// that has the free memory of each GPU.
struct Answer {
    bool hasFailed = false;
    std::uint64_t bytes = 0;
};

inline constexpr std::uint64_t unknownMemory = UINT64_MAX;

template <typename T>
MutableBytes bytesOfValue(T& value)
{
    return {reinterpret_cast<char*>(&value), sizeof value};
}

} // namespace cairn::gpu
