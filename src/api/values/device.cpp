// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/device.h"

#include "base/text.h"

namespace cairn {

Result<> checkCompute(const Compute& compute)
{
    const std::string_view device = compute.device;
    const bool isNumbered = device.starts_with("cuda:") && parseInteger(device.substr(5)).value_or(-1) >= 0;
    if (!isOneOf(device, {"auto", "cpu", "cuda"}) && !isNumbered)
        return fail(ErrorKind::Usage, {}, "'{}' is not a device: use auto, cpu, cuda or cuda:N", device);
    if (compute.namesGpu() && compute.engine == EngineChoice::Builtin)
        return fail(ErrorKind::Usage, {}, "the built-in engine works on the CPU only; a GPU needs LibTorch");
    return {};
}

std::string describe(const EngineInfo& engine)
{
    const std::string builtin = fmt::format("The built-in engine uses {}.", engine.vectors);
    if (engine.version.empty())
        return fmt::format("{} {}.", builtin, engine.advice);
    std::vector<std::string> names;
    for (const Device& device : engine.devices)
        names.push_back(device.description);
    return fmt::format("LibTorch {}, on: {}. {}", engine.version, join(names, ", "), builtin);
}

Result<int> findGpu(std::string_view request, const EngineInfo& engine)
{
    if (engine.version.empty())
        return fail(ErrorKind::Engine, {}, "device '{}' is not available: {}", request, engine.advice);
    std::vector<std::string> present;
    for (const Device& device : engine.devices) {
        if (device.id == (request == "cuda" ? "cuda:0" : request))
            return int(present.size()) - 1;
        present.push_back(device.id);
    }
    return fail(ErrorKind::Engine, {}, "device '{}' is not available: LibTorch {} offers {}{}", request, engine.version,
                join(present, ", "),
                present.size() == 1 ? " only (CUDA needs a GPU and a CUDA build of LibTorch)" : "");
}

} // namespace cairn
