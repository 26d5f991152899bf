// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <optional>
#include <vector>

namespace cairn {

/// What does the arithmetic. Only LibTorch has GPUs.
enum class EngineChoice {
    Auto, ///< whichever is the quicker, which on a CPU is the built-in one
    Builtin,
    Libtorch,
    LibtorchIfPresent,
};

/// Where tensors are worked on.
struct Compute {
    std::string device = "auto"; ///< auto, cpu, cuda or cuda:N
    EngineChoice engine = EngineChoice::Auto;

    bool namesGpu() const { return device != "auto" && device != "cpu"; }
};

/// Of a request, or of the settings of a plan.
template <typename R>
Compute computeOf(const R& request)
{
    return {request.device, request.engine};
}

template <typename R>
R computedOn(const Compute& compute, R request)
{
    request.device = compute.device;
    request.engine = compute.engine;
    return request;
}

struct Device {
    std::string id; ///< "cpu" or "cuda:0"
    std::string description;
    std::optional<std::uint64_t> freeBytes; ///< of a GPU, if its driver says

    CAIRN_FIELDS(id, description, freeBytes)
};

struct EngineInfo {
    std::string version;         ///< of LibTorch; empty without it
    std::vector<Device> devices; ///< the CPU first
    std::string vectors;         ///< the instructions that the built-in engine uses here, such as "AVX2"
    std::string advice;          ///< why there is no LibTorch, and how to get it

    CAIRN_FIELDS(version, devices, vectors, advice)
};

/// "LibTorch 2.4.0, on: CPU, CUDA GPU 0. The built-in engine uses AVX2."
std::string describe(const EngineInfo& engine);

/// The number of the GPU that `request` (cuda or cuda:N) means. One that is absent is an error.
Result<int> findGpu(std::string_view request, const EngineInfo& engine);

/// Fails as Usage unless the device has one of its forms, and suits the engine. It loads nothing.
Result<> checkCompute(const Compute& compute);

} // namespace cairn
