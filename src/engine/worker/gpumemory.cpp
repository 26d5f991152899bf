// SPDX-License-Identifier: GPL-3.0-or-later
#include "engine/worker/gpumemory.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <span>

#include <array>

namespace cairn {
namespace {

/// Whether the library has that function, and it succeeds.
template <typename... Arguments>
bool callDriver(const char* library, const char* name, Arguments... arguments)
{
    void* handle = ::dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    void* function = handle ? ::dlsym(handle, name) : nullptr;
    return function && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

/// NVML numbers the GPUs in another way than CUDA, and knows nothing of CUDA_VISIBLE_DEVICES.
std::optional<std::string> uuidOf(int gpu)
{
    constexpr const char* cuda = "libcuda.so.1";
    int device = 0;
    std::array<unsigned char, 16> uuid{};
    if (!callDriver(cuda, "cuInit", 0U) || !callDriver(cuda, "cuDeviceGet", &device, gpu)
        || !callDriver(cuda, "cuDeviceGetUuid_v2", uuid.data(), device))
        return std::nullopt;
    const auto part = [&](std::size_t first, std::size_t count) {
        return fmt::format("{:02x}", fmt::join(std::span(uuid).subspan(first, count), ""));
    };
    return fmt::format("{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

} // namespace

std::optional<std::uint64_t> freeMemoryOf(int gpu)
{
    constexpr const char* nvml = "libnvidia-ml.so.1";
    const auto uuid = uuidOf(gpu);
    if (!uuid || !callDriver(nvml, "nvmlInit_v2"))
        return std::nullopt;
    for (const char* kind : {"GPU-", "MIG-"}) {
        struct {
            std::uint64_t total;
            std::uint64_t free;
            std::uint64_t used;
        } memory{};
        void* device = nullptr;
        if (callDriver(nvml, "nvmlDeviceGetHandleByUUID", (kind + *uuid).c_str(), &device)
            && callDriver(nvml, "nvmlDeviceGetMemoryInfo", device, &memory))
            return memory.free;
    }
    return std::nullopt;
}

} // namespace cairn
