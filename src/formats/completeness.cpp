// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/completeness.h"

#include "base/text.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::int64_t maxRanks = 1 << 16;
constexpr std::size_t maxReported = 20;

std::int64_t integerIn(const Contents& contents, const std::string& name, std::int64_t otherwise)
{
    const auto* value = std::get_if<std::int64_t>(contents.value(name));
    return value ? std::clamp<std::int64_t>(*value, 0, maxRanks) : otherwise;
}

/// Of the files whose names start with `prefix`.
bool anyFile(const FileNames& files, const std::string& prefix, const std::function<bool(const std::string&)>& matches)
{
    for (auto file = files.lower_bound(prefix); file != files.end() && file->first.starts_with(prefix); ++file) {
        if (matches(file->first))
            return true;
    }
    return false;
}

std::string firstEndingWith(const FileNames& files, std::string_view ending)
{
    const auto found = std::ranges::find_if(files, [&](const auto& file) {
        return contains(file.first, "mp_rank_") && file.first.ends_with(ending) && !contains(file.first, "exp");
    });
    return found == files.end() ? std::string() : found->first;
}

} // namespace

std::vector<Error> missingDeepSpeedRanks(const Path& folder, const FileNames& files, const Contents& contents)
{
    const std::string model = firstEndingWith(files, "_model_states.pt");
    const std::string optimizer = firstEndingWith(files, "_optim_states.pt");
    if (model.empty() && optimizer.empty())
        return {};
    const std::string& any = model.empty() ? optimizer : model;
    const std::string place = any.substr(0, any.rfind('/') + 1);
    const std::string state = optimizer + "/optimizer_state_dict/";
    // Under ZeRO-3 each data-parallel rank has a model file too, whose parameters are empty placeholders.
    const bool partitioned = contains(model, "zero_pp_rank_") || integerIn(contents, state + "zero_stage", 0) == 3;
    const std::int64_t dataRanks =
        integerIn(contents, state + "partition_count", integerIn(contents, model + "/dp_world_size", 1));
    const std::int64_t modelRanks = integerIn(contents, model + "/mp_world_size", 1);
    const bool hasOtherWeights = anyFile(files, "", [](const std::string& name) {
        return hasCheckpointExtension(name) && roleOfFile(name) == Role::Weights && !contains(name, "_rank_");
    });

    std::vector<Error> missing;
    const auto require = [&](const std::string& name, std::string_view why) {
        if (!files.contains(place + name) && missing.size() < maxReported)
            missing.push_back(
                {ErrorKind::Corrupt, folder / (place + name), fmt::format("this rank's file is missing{}", why)});
    };
    for (std::int64_t mp = 0; mp < modelRanks && missing.size() < maxReported; ++mp) {
        if (!partitioned)
            require(fmt::format("mp_rank_{:02}_model_states.pt", mp), "");
        for (std::int64_t dp = 0; dp < dataRanks && (partitioned || !optimizer.empty()); ++dp) {
            const std::string rank = fmt::format("zero_pp_rank_{}_mp_rank_{:02}", dp, mp);
            if (partitioned)
                require(rank + "_model_states.pt", "");
            // With all of them gone and the weights elsewhere, someone has only given up resuming.
            if (!optimizer.empty() || !hasOtherWeights)
                require((contains(optimizer, "bf16_zero") ? "bf16_" : "") + rank + "_optim_states.pt",
                        partitioned ? ", and under ZeRO-3 it holds part of the weights" : "");
        }
    }
    return missing;
}

std::vector<Error> missingPipelineParts(const Path& folder, const FileNames& files, const Contents& contents)
{
    std::vector<Error> missing;
    for (const StoredValue& stored : contents.values) {
        // A component is `name: [library, class]`.
        const auto parts =
            stored.name.starts_with("model_index.json/") ? split(stored.name, '/') : std::vector<std::string_view>();
        if (parts.size() != 3 || parts[2] != "1" || parts[1].starts_with('_')
            || !std::holds_alternative<std::string>(stored.value))
            continue;
        const std::string place = std::string(parts[1]) + "/";
        const bool isModel = files.contains(place + "config.json");
        if (!anyFile(files, place, [&](const std::string& name) { return !isModel || hasCheckpointExtension(name); }))
            missing.push_back({ErrorKind::Corrupt, folder / parts[1],
                               isModel ? "the weights of this component are missing"
                                       : "this component is missing; model_index.json lists it"});
    }
    return missing;
}

void markGatheredWeights(Contents& contents)
{
    const auto isOfARank = [](const Tensor& tensor) {
        return tensor.name.starts_with("global_step") && contains(tensor.name, "mp_rank_");
    };
    std::uint64_t gathered = 0;
    std::uint64_t partitioned = 0;
    std::uint64_t whole = 0;
    for (const Tensor& tensor : contents.tensors) {
        if (isOfARank(tensor)) {
            const bool isMasterCopy = containsAny(tensor.name, {"fp32_flat_groups", "single_partition_of_fp32_groups"});
            partitioned += isMasterCopy ? tensor.elements() : 0;
            whole += contains(tensor.name, "_model_states.pt/module/") ? tensor.elements() : 0;
        } else if (tensor.role() == Role::Weights) {
            if (tensor.elements() == 0 || tensor.kind == TensorKind::Placeholder)
                return; // they were saved without being gathered
            gathered += tensor.elements();
        }
    }
    // What was trained must all be there. Its partitions are padded a little.
    const std::uint64_t trained = partitioned > 0 ? partitioned : whole;
    const std::uint64_t padding = std::min(gathered, gathered / 50 + KiB);
    if (gathered == 0 || gathered + padding < trained || !contents.problems.empty())
        return;
    for (Tensor& tensor : contents.tensors) {
        if (isOfARank(tensor))
            tensor.knownRole = Role::Optimizer;
    }
}

} // namespace cairn
