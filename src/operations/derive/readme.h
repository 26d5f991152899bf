// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "analysis/weights.h"
#include "operations/planners.h"

namespace cairn {

/// What the README of an export tells.
struct ExportFacts {
    std::string name;
    std::vector<std::string> files; ///< the weights first
    WeightsPreview weights;
    TensorFormat format = TensorFormat::Torch;
    std::optional<DType> dtype;
    std::string modelClass; ///< empty if it is not recorded; for an adapter, that of its base
    std::string library;    ///< the one whose `from_pretrained` loads the folder, if any
    std::string baseModel;  ///< that it was trained from, if that is recorded
    std::vector<StoredValue> hyperParameters;
    bool isLightning = false;
};

std::string exportReadme(const Origin& origin, const ExportFacts& facts);

} // namespace cairn
