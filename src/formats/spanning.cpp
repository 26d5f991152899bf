// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/spanning.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/jsonvalues.h"
#include "formats/readers.h"
#include "formats/shards.h"
#include "formats/wire.h"

#include <array>

namespace cairn {
namespace {

using Names = std::vector<std::string>;

Result<SourcePtr> openAdmitted(Parts& parts, const std::string& name, Allowance& allowance)
{
    SourcePtr source = CAIRN_TRY(parts.open(name, name));
    allowance.admit(*source);
    return source;
}

bool leadsDistributed(std::string_view fileName)
{
    return fileName == ".metadata" || fileName == "__0.metadata";
}

/// `__3_0.distcp` is of rank 3, which may have metadata of its own.
Names leadersOfDistributed(const std::string& name)
{
    const std::string base = nameOf(Path(name));
    if (base.ends_with(".distcp"))
        return {placeOf(name) + ".metadata", placeOf(name) + base.substr(0, base.rfind('_')) + ".metadata"};
    const bool isOfARank = base.starts_with("__") && base.ends_with(".metadata");
    return isOfARank ? Names{placeOf(name) + "__0.metadata"} : Names();
}

Names leadersOfBundle(const std::string& name)
{
    const std::size_t mark = name.rfind(".data-");
    const bool isData = mark != std::string::npos && name.size() == mark + std::strlen(".data-00000-of-00001")
                        && name.substr(mark + 11, 4) == "-of-";
    return isData ? Names{name.substr(0, mark) + ".index"} : Names();
}

Names leadersOfOnnx(const std::string& name)
{
    const bool isData = name.ends_with(".onnx.data") || name.ends_with(".onnx_data");
    return isData ? Names{name.substr(0, name.size() - std::strlen(".data"))} : Names();
}

/// Each process has a database of its own beneath the one that joins them.
Names leadersOfOrbax(const std::string& name)
{
    const std::string place = placeOf(name);
    const std::size_t process = place.find("ocdbt.process_");
    if (process != std::string::npos)
        return {place.substr(0, process) + "_METADATA"};
    return nameOf(Path(name)) == "manifest.ocdbt" ? Names{place + "_METADATA"} : Names();
}

/// Only whether its fields are whole. The weights are in a bundle beside it.
Result<Contents> readSavedModel(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    const SourcePtr source = CAIRN_TRY(openAdmitted(parts, name, allowance));
    if (!CAIRN_TRY(source->head(2)).starts_with("\x08\x01"))
        return openFileSlice(source, allowance, task);
    ByteReader in(*source);
    CAIRN_TRY(forEachField(in, source->size(), [&](const WireField&) { return allowance.work(); }));
    if (parts.find(placeOf(name) + "variables/variables.index").empty())
        return fail(ErrorKind::Unsupported, source->path(),
                    "it has no variables/ beside it, and its graph has no reader");
    return Contents{"saved-model"};
}

/// Each part is a whole GGUF file, and has the number of parts in its name.
Result<Contents> readGgufPart(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    Contents contents = CAIRN_TRY(openFileSlice(CAIRN_TRY(openAdmitted(parts, name, allowance)), allowance, task));
    const ShardName shard = parseShardName(name).value_or(ShardName());
    for (std::int64_t number = 1; number <= shard.count && contents.value("split.count"); ++number) {
        if (const std::string other = shard.nameOf(number); parts.find(other).empty()) {
            contents.problems.push_back(parts.missing(other, "the name of each part").value());
            break;
        }
    }
    return contents;
}

/// Keras lists the shards that hold each layer's weights. Each is a whole file.
Result<Contents> readKerasIndex(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    const Json index = CAIRN_TRY(readJsonDocument(*CAIRN_TRY(openAdmitted(parts, name, allowance)), allowance, task));
    std::set<std::string> shards;
    for (const Json& listed : member(index, "weight_map")) {
        for (const Json& shard : listed) { // one name, or a list of them
            if (shard.is_string())
                shards.insert(placeOf(name) + shard.get<std::string>());
        }
    }
    Contents contents{"keras"};
    for (const std::string& shard : shards) {
        const SourcePtr source = CAIRN_TRY(parts.open(shard, name));
        allowance.admit(*source);
        CAIRN_TRY(allowance.absorb(contents, CAIRN_TRY(openFileSlice(source, allowance, task)), {}));
    }
    return contents;
}

constexpr std::array spanningFormats{
    SpanningFormat{"a distributed checkpoint", leadsDistributed, readDistributed, leadersOfDistributed, true},
    SpanningFormat{"an Orbax checkpoint", [](std::string_view name) { return name == "_METADATA"; }, readOrbax,
                   leadersOfOrbax, true},
    SpanningFormat{"a SavedModel", [](std::string_view name) { return name == "saved_model.pb"; }, readSavedModel,
                   nullptr, true},
    SpanningFormat{"a TensorFlow checkpoint", [](std::string_view name) { return name.ends_with(".index"); },
                   readBundle, leadersOfBundle},
    SpanningFormat{"an ONNX model", [](std::string_view name) { return name.ends_with(".onnx"); }, readOnnxWithData,
                   leadersOfOnnx},
    SpanningFormat{"Keras's sharded weights", [](std::string_view name) { return name.ends_with(".weights.json"); },
                   readKerasIndex},
    SpanningFormat{"a split GGUF",
                   [](std::string_view name) { return name.ends_with(".gguf") && parseShardName(name); }, readGgufPart},
};

} // namespace

const SpanningFormat* formatLedBy(const std::string& name)
{
    const std::string_view fileName = std::string_view(name).substr(name.rfind('/') + 1);
    const auto* found =
        std::ranges::find_if(spanningFormats, [&](const SpanningFormat& f) { return f.leads(fileName); });
    return found == spanningFormats.end() ? nullptr : found;
}

const SpanningFormat* formatWithPart(const std::string& name)
{
    const auto* found = std::ranges::find_if(
        spanningFormats, [&](const SpanningFormat& f) { return f.leadersOf && !f.leadersOf(name).empty(); });
    return found == spanningFormats.end() ? nullptr : found;
}

std::string kerasIndexOf(std::string_view name)
{
    constexpr std::string_view ending = "_00000.weights.h5";
    if (!name.ends_with(".weights.h5") || name.size() <= ending.size())
        return {};
    const std::size_t mark = name.size() - ending.size();
    const bool isNumbered = name[mark] == '_' && std::ranges::all_of(name.substr(mark + 1, 5), isDigit);
    return isNumbered ? std::string(name.substr(0, mark)) + ".weights.json" : std::string();
}

bool isReadThrough(const std::string& name, const std::string& leader)
{
    const SpanningFormat* format = formatWithPart(name);
    return format ? std::ranges::count(format->leadersOf(name), leader) > 0 : kerasIndexOf(name) == leader;
}

std::vector<Path> externalDataOf(FileSystem& fs, const Path& model)
{
    const std::string name(withoutWrapperSuffix(nameOf(model)));
    if (!name.ends_with(".onnx"))
        return {};
    Parts parts(fs, model.parent_path(), nullptr, {});
    Allowance allowance;
    std::ignore = readOnnxWithData(parts, name, allowance, {}); // a damaged one has still named some
    std::vector<Path> files;
    for (const std::string& claimed : parts.claimed()) {
        if (Path file = claimed == name ? Path() : parts.find(claimed); !file.empty())
            files.push_back(std::move(file));
    }
    return files;
}

bool isRawTensorData(const std::string& name)
{
    const bool isOfOrbax = contains(name, "ocdbt.process_") && placeOf(name).ends_with("/d/");
    return isOfOrbax || !leadersOfBundle(name).empty() || !leadersOfOnnx(name).empty();
}

} // namespace cairn
