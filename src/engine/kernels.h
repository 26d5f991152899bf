// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "engine/module.h"

#include <string_view>

#include <vector>

namespace cairn {

/// Sums over two runs of values.
struct PairSums {
    double maxAbs = 0; ///< NaN if a difference is
    double squaredDistance = 0;
    double squaredNormA = 0;
    double squaredNormB = 0;
    double dot = 0;
};

/// The loops of the built-in engine, for one set of vector instructions. All sets give the same bits.
class Kernels {
public:
    virtual ~Kernels() = default;

    virtual std::string_view name() const = 0;

    virtual NonFinite countNonFinite(Chunk chunk) const = 0;
    /// A complex element gives two values. Floats take only the real types of up to 32 bits.
    virtual void widen(Chunk chunk, float* out) const = 0;
    virtual void widen(Chunk chunk, double* out) const = 0;
    /// Rounds to a type of at least 16 bits.
    virtual void narrow(std::span<const double> values, DType dtype, char* out) const = 0;
    /// Gives every NaN of a type of at least 16 bits the same bits.
    virtual void unifyNans(DType dtype, std::span<char> bytes) const = 0;

    /// Of values that are all finite.
    virtual void addMoments(std::span<const double> values, Moments& total) const = 0;
    virtual void addSums(std::span<const float> a, const float* b, PairSums& total) const = 0;
    virtual void addSums(std::span<const double> a, const double* b, PairSums& total) const = 0;
};

/// Those that this processor can run, the fastest first.
const std::vector<const Kernels*>& availableKernels();

/// The type of either half of a complex element; any other type itself.
DType componentOf(DType dtype);

} // namespace cairn
