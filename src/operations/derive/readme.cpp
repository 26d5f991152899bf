// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/derive/readme.h"

#include "base/json.h"
#include "base/processid.h"
#include "base/text.h"
#include "operations/derive/provenance.h"

#include <algorithm>

namespace cairn {
namespace {

/// The class comes from a file, and the example is meant to be run.
bool isIdentifier(std::string_view name)
{
    return !name.empty() && isLetter(name[0])
           && std::ranges::all_of(name, [](char c) { return isLetter(c) || isDigit(c) || c == '_'; });
}

std::string pythonString(std::string_view text)
{
    return Json(printable(text)).dump();
}

std::string loadingExample(const ExportFacts& facts)
{
    const std::string type = isIdentifier(facts.modelClass) ? facts.modelClass : "AutoModel";
    if (facts.library == "peft")
        return fmt::format(
            "from peft import PeftModel\nfrom transformers import {0}\n\n"
            "base = {0}.from_pretrained({1})\nmodel = PeftModel.from_pretrained(base, \".\")\n",
            type, pythonString(facts.baseModel.empty() ? "the base model, which is not recorded" : facts.baseModel));
    if (!facts.library.empty())
        return fmt::format("from {0} import {1}\n\nmodel = {1}.from_pretrained(\".\")\n", facts.library, type);
    const std::string file = pythonString(facts.files[0]);
    const std::string load =
        facts.format == TensorFormat::Torch
            ? fmt::format("import torch\n\nstate_dict = torch.load({}, map_location=\"cpu\", weights_only=True)\n",
                          file)
            : fmt::format("from safetensors.torch import load_file\n\nstate_dict = load_file({})\n", file);
    if (facts.isLightning)
        return fmt::format(
            "import json\n{}with open({}) as file:\n    hparams = json.load(file)[\"hyper_parameters\"]\n"
            "# The file does not name its LightningModule. With yours:\n"
            "# model = YourModule(**hparams); model.load_state_dict(state_dict); model.eval()\n",
            load, pythonString(provenanceName));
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
    if (!facts.baseModel.empty())
        item("Base model", facts.baseModel);
    item("Origin", fmt::format("{} on {}", source.path.native(), thisProcess().host));
    if (const Promotion* promotion = promotionOf(origin))
        item("Promotion", describe(*promotion));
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
    constexpr std::size_t mostListed = 30;
    text += facts.hyperParameters.empty() ? "" : "\n## Hyper-parameters\n\n";
    if (facts.hyperParameters.size() > mostListed) {
        text += fmt::format("All {} are in `{}`.\n", facts.hyperParameters.size(), provenanceName);
    } else {
        for (const StoredValue& parameter : facts.hyperParameters)
            item(parameter.name, formatScalar(parameter.value));
    }

    text += "\n## Files\n\n";
    for (const std::string& file : facts.files)
        text += fmt::format("- `{}`\n", printable(file));
    text += fmt::format("\n`sha256sum -c {}` checks them.\n", checksumsName);
    return text + fmt::format("\n## Loading\n\nIn this folder:\n\n```python\n{}```\n", loadingExample(facts));
}

} // namespace cairn
