// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "engine/kernels.h"

#include <optional>

namespace cairn {

/// The arithmetic with no LibTorch, on the CPU alone. It never fails, and keeps nothing on the heap.
class BuiltinEngine final : public Engine {
public:
    explicit BuiltinEngine(const Kernels& kernels = *availableKernels().front())
        : m_kernels(kernels)
    {
    }

    const char* version() const override { return CAIRN_VERSION; }
    int gpuCount() const override { return 0; }

    NonFinite countNonFinite(int gpu, Chunk chunk) const override;
    Moments moments(int gpu, Chunk chunk) const override;
    void histogram(int gpu, Chunk chunk, double low, double high, std::span<double> counts) const override;
    Difference difference(int gpu, Chunk a, Chunk b) const override;
    void mean(int gpu, std::span<const Chunk> chunks, DType dtype, std::span<char> out) const override;

private:
    std::optional<Difference> differenceOfFloats(Chunk a, Chunk b) const;
    Difference differenceOfDoubles(Chunk a, Chunk b) const;

    const Kernels& m_kernels;
};

} // namespace cairn
