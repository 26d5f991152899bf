// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/derive/readme.h"

#include "base/json.h"
#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

/// The class comes from a file, and the example is meant to be run.
bool isIdentifier(std::string_view name)
{
    return !name.empty() && isLetter(name[0])
           && std::ranges::all_of(name, [](char c) { return isLetter(c) || isDigit(c) || c == '_'; });
}

std::string loadingExample(const ExportFacts& facts)
{
    if (!facts.library.empty()) {
        const std::string fallback = facts.library == "peft" ? "AutoPeftModel" : "AutoModel";
        const std::string type = isIdentifier(facts.modelClass) ? facts.modelClass : fallback;
        return fmt::format("from {0} import {1}\n\nmodel = {1}.from_pretrained(\".\")\n", facts.library, type);
    }
    const std::string file = Json(printable(facts.files[0])).dump();
    const std::string load =
        facts.format == TensorFormat::Torch
            ? fmt::format("import torch\n\nstate_dict = torch.load({}, map_location=\"cpu\", weights_only=True)\n",
                          file)
            : fmt::format("from safetensors.torch import load_file\n\nstate_dict = load_file({})\n", file);
    return load + "# Build the model, then: model.load_state_dict(state_dict); model.eval()\n";
}

} // namespace

std::string exportReadme(const Origin& origin, const ExportFacts& facts)
{
    const Checkpoint& source = origin.checkpoint;
    std::string text =
        fmt::format("# {}\n\nWeights for inference, with no optimizer state.\n\n", printable(facts.name));
    const auto item = [&](std::string_view label, const std::string& value) {
        text += fmt::format("- {}: {}\n", printable(label), printable(value));
    };
    item("Model class", facts.modelClass.empty() ? "not recorded" : facts.modelClass);
    item("Origin", relativePath(source.path, origin.run->path.parent_path()));
    if (source.step && origin.run->axis == Axis::Step)
        item("Step", std::to_string(*source.step));
    if (source.epoch)
        item("Epoch", formatNumber(*source.epoch));
    item("Weights", countOf(facts.weights.tensors, "tensor")
                        + (facts.weights.model == "." ? "" : " of " + facts.weights.model)
                        + (facts.dtype ? fmt::format(", cast to {}", nameOf(*facts.dtype)) : ""));
    item("Exported", replaceAll(formatLocalTime(now()).substr(0, 19), "T", " "));
    text += source.metrics.empty() ? "" : "\n## Metrics\n\n";
    for (const auto& [name, value] : source.metrics)
        item(name, formatNumber(value, 6));
    text += "\n## Files\n\n";
    for (const std::string& file : facts.files)
        text += fmt::format("- `{}`\n", printable(file));
    return text + fmt::format("\n## Loading\n\nIn this folder:\n\n```python\n{}```\n", loadingExample(facts));
}

} // namespace cairn
