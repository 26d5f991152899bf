// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "formats/archives.h"
#include "formats/jsonvalues.h"

namespace cairn {

bool isKerasArchive(const ZipIndex& index)
{
    const auto isWeights = [](const auto& member) { return contains(member.first, ".weights."); };
    return index.contains("metadata.json") && index.contains("config.json")
           && (std::ranges::any_of(index, isWeights)
               || extensionOf(nameOf(index.begin()->second.data->path())) == "keras");
}

Result<Contents> readKerasArchive(const ZipIndex& index, Allowance& allowance, const Task& task)
{
    Contents contents{"keras"};
    bool hasWeights = false;
    for (const auto& [name, member] : membersByPosition(index)) {
        if (!name.ends_with(".weights.h5") && name != "model.weights.npz")
            continue;
        hasWeights = true;
        CAIRN_TRY(absorbMember(contents, member, {}, allowance, task));
    }
    if (!hasWeights)
        return corrupt(index.begin()->second.data->path(),
                       "the record 'model.weights.h5', with its weights, is missing");
    contents.framework = Framework::Keras;
    contents.isModel = true;
    return contents;
}

bool isAgentArchive(const ZipIndex& index)
{
    return index.contains("data") && (index.contains("_stable_baselines3_version") || index.contains("policy.pth"));
}

/// Its `data` is JSON with pickles inside, of which only the plain settings are listed.
Result<Contents> readAgentArchive(const ZipIndex& index, Allowance& allowance, const Task& task)
{
    Contents contents{"stable-baselines3"};
    for (const auto& [name, member] : membersByPosition(index)) {
        if (name.ends_with(".pth"))
            CAIRN_TRY(absorbMember(contents, member, name, allowance, task));
    }
    if (!index.contains("policy.pth"))
        return corrupt(index.begin()->second.data->path(), "the record 'policy.pth', with its weights, is missing");
    const Json data = CAIRN_TRY(readJsonMember(index.at("data"), allowance, task));
    Json settings = Json::object();
    for (const auto& item : data.items()) {
        if (item.value().is_primitive())
            settings[item.key()] = item.value();
    }
    CAIRN_TRY(addJsonValues(contents, settings, allowance));
    contents.isModel = true;
    return contents;
}

} // namespace cairn
