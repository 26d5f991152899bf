// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <vector>

namespace cairn {

struct Device {
    std::string id; ///< "cpu" or "cuda:0"
    std::string description;

    CAIRN_FIELDS(id, description)
};

struct EngineInfo {
    std::string version;         ///< of LibTorch
    std::vector<Device> devices; ///< the CPU first

    CAIRN_FIELDS(version, devices)
};

/// "LibTorch 2.4.0, on: CPU, CUDA GPU 0"
std::string describe(const EngineInfo& engine);

/// The id of the device that `request` (auto, cpu, cuda or cuda:N) means. A device that is absent is an error.
Result<std::string> chooseDevice(std::string_view request, const EngineInfo& engine);

/// Fails as Usage unless `request` has one of those forms. Does not load the engine.
Result<> checkDeviceSyntax(std::string_view request);

} // namespace cairn
