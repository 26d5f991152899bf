// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/dtype.h"

#include <limits>
#include <span>

// The interface of the module that holds LibTorch. The module is compiled for LibTorch's own C++ ABI, which may be the
// one from before C++11, so no std::string may cross here.

namespace cairn {

/// Little-endian elements in host memory, aligned for their type. At least one.
struct Chunk {
    DType dtype;
    std::span<const char> bytes;
};

struct NonFinite {
    std::uint64_t nan = 0;
    std::uint64_t inf = 0;
};

/// Of the finite elements.
struct Moments {
    NonFinite nonFinite;
    std::uint64_t count = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    double sum = 0;
    double sumOfSquares = 0;
};

/// Places where both sides hold the same NaN or infinity count as equal, and add nothing.
struct Difference {
    bool equal = true;
    double maxAbs = 0;
    double squaredDistance = 0;
    double squaredNormA = 0;
    double squaredNormB = 0;
    double dot = 0;
};

/// In place of the number of a GPU.
inline constexpr int noGpu = -1;

/// The arithmetic that Calculator describes. A failure is thrown as a std::exception. Any thread may call it.
class Engine {
public:
    virtual ~Engine() = default;

    virtual const char* version() const = 0;
    virtual int gpuCount() const = 0;

    virtual NonFinite countNonFinite(int gpu, Chunk chunk) const = 0;
    virtual Moments moments(int gpu, Chunk chunk) const = 0;
    virtual void histogram(int gpu, Chunk chunk, double low, double high, std::span<double> counts) const = 0;
    virtual Difference difference(int gpu, Chunk a, Chunk b) const = 0;
    virtual void mean(int gpu, std::span<const Chunk> chunks, DType dtype, std::span<char> out) const = 0;
};

} // namespace cairn
