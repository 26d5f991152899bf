// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"
#include "engine/device.h"
#include "formats/dtype.h"

#include <limits>

namespace cairn {

/// Little-endian elements in host memory, aligned for their type. At least one.
struct Chunk {
    DType dtype;
    Bytes bytes;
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

/// Arithmetic on one device. A complex element counts as two real ones. Any thread may call it.
class Calculator {
public:
    virtual ~Calculator() = default;

    virtual const std::string& device() const = 0;
    /// How many elements to pass at a time.
    virtual std::size_t chunkElements() const = 0;

    virtual Result<NonFinite> countNonFinite(Chunk chunk) const = 0;
    virtual Result<Moments> moments(Chunk chunk) const = 0;
    /// Counts the elements from `low` to `high`, which is greater, in equal bins.
    virtual Result<std::vector<double>> histogram(Chunk chunk, double low, double high, int bins) const = 0;
    /// The chunks have the same number of elements, of any two dtypes.
    virtual Result<Difference> difference(Chunk a, Chunk b) const = 0;
    /// The mean of chunks of floats, taken in doubles and rounded to `dtype`, of 16 bits or more. Of one chunk, a cast.
    virtual Result<> mean(std::span<const Chunk> chunks, DType dtype, MutableBytes out) const = 0;
};

/// The module that holds LibTorch. No exception leaves it.
class Engine {
public:
    virtual ~Engine() = default;

    virtual const EngineInfo& info() const = 0;
    /// `device` is an id from info(). Fails if the device cannot be used.
    virtual Result<std::unique_ptr<Calculator>> calculator(const std::string& device) const = 0;
};

/// Loads the module on the first call, which takes about a second: not for the UI thread. It is never unloaded.
Result<const Engine*> loadEngine();

/// A calculator for `request`. With "auto", a GPU that cannot be used gives way to the CPU.
Result<std::unique_ptr<Calculator>> openCalculator(const Engine& engine, std::string_view request);
Result<std::unique_ptr<Calculator>> openCalculator(std::string_view request);

} // namespace cairn
