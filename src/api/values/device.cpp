// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/device.h"

#include "base/text.h"

namespace cairn {

Result<> checkDeviceSyntax(std::string_view request)
{
    if (isOneOf(request, {"auto", "cpu", "cuda"})
        || (request.starts_with("cuda:") && parseInteger(request.substr(5)).value_or(-1) >= 0))
        return {};
    return fail(ErrorKind::Usage, {}, "'{}' is not a device: use auto, cpu, cuda or cuda:N", request);
}

std::string describe(const EngineInfo& engine)
{
    std::vector<std::string> names;
    for (const Device& device : engine.devices)
        names.push_back(device.description);
    return fmt::format("LibTorch {}, on: {}", engine.version, join(names, ", "));
}

Result<std::string> chooseDevice(std::string_view request, const EngineInfo& engine)
{
    CAIRN_TRY(checkDeviceSyntax(request));
    if (request == "auto")
        return engine.devices.at(engine.devices.size() > 1 ? 1 : 0).id;
    std::vector<std::string> present;
    for (const Device& device : engine.devices) {
        if (device.id == (request == "cuda" ? "cuda:0" : request))
            return device.id;
        present.push_back(device.id);
    }
    return fail(ErrorKind::Engine, {}, "device '{}' is not available: LibTorch {} offers {}{}", request, engine.version,
                join(present, ", "),
                present.size() == 1 ? " only (CUDA needs a GPU and a CUDA build of LibTorch)" : "");
}

} // namespace cairn
