// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "formats/jsonvalues.h"
#include "formats/orbax/zarr.h"
#include "formats/readers.h"
#include "formats/tensorreader.h"

namespace cairn {
namespace {

/// Without OCDBT each key is a file. There may be more than can be open at once.
Result<orbax::Store> storeOfFiles(const Parts& parts, const std::string& place, Allowance& allowance, const Task& task)
{
    orbax::Store store;
    for (const std::string& name : parts.namesUnder(place)) {
        CAIRN_TRY(task.check());
        const Path file = parts.find(name);
        const orbax::ValueOpener open = [&fs = parts.fs(), file, quiet = task.quiet()] {
            return openPart(fs, file, quiet);
        };
        const SourcePtr source = CAIRN_TRY(open());
        allowance.admit(*source);
        store[name.substr(place.size())] = {
            .file = file, .size = source->size(), .open = open, .isIndependent = source->allowsConcurrentReads()};
    }
    return store;
}

/// The keys that lead to a leaf of the tree.
std::vector<std::string> keysOf(const Json& leaf)
{
    std::vector<std::string> keys;
    for (const Json& key : member(leaf, "key_metadata"))
        keys.push_back(stringAt(key, "key").value_or(member(key, "key").dump()));
    return keys;
}

} // namespace

Result<Contents> readOrbax(Parts& parts, const std::string& name, Allowance& allowance, const Task& task)
{
    const std::string place = placeOf(name);
    for (const std::string& inner : parts.namesUnder(place)) {
        if (!inner.ends_with("/_METADATA") && !inner.ends_with(".json"))
            parts.claim(inner);
    }
    const SourcePtr source = CAIRN_TRY(parts.open(name, name));
    allowance.admit(*source);
    const Json metadata = CAIRN_TRY(readJsonDocument(*source, allowance, task));
    if (!member(metadata, "tree_metadata").is_object())
        return fail(ErrorKind::Unsupported, source->path(), "it is not the metadata of a tree that Orbax saved");

    const bool usesOcdbt = member(metadata, "use_ocdbt") == true || !parts.find(place + "manifest.ocdbt").empty();
    const orbax::Store store = CAIRN_TRY(usesOcdbt ? orbax::readOcdbt(parts, place, allowance, task)
                                                   : storeOfFiles(parts, place, allowance, task));
    Contents contents{"orbax"};
    contents.framework = Framework::Jax;
    contents.isModel = true;
    const bool storesEveryChunk = member(metadata, "store_array_data_equal_to_fill_value") == true;
    const orbax::ZarrReader zarr{store, source->path().parent_path(), storesEveryChunk, allowance, task, contents};
    for (const Json& leaf : member(metadata, "tree_metadata")) {
        const Json& about = member(leaf, "value_metadata");
        const std::string type = stringAt(about, "value_type").value_or("");
        const std::vector<std::string> keys = keysOf(leaf);
        const std::string key = join(keys, ".");
        const bool isStored = store.contains(key + "/.zarray") || store.contains(key + "/zarr.json");
        const bool isArray = isOneOf(type, {"jax.Array", "np.ndarray", "scalar"});
        if (member(about, "skip_deserialize") == true || (!isArray && !isStored))
            continue;
        parts.claim(place + key + "/zarr.json");
        Tensor tensor = CAIRN_TRY(zarr.read(key, join(keys, "/")));
        if (const auto number = type == "scalar" ? storedNumber(tensor) : std::nullopt)
            CAIRN_TRY(allowance.addValue(contents, tensor.name, *number));
        else
            CAIRN_TRY(allowance.addTensor(contents, std::move(tensor)));
    }
    return contents;
}

} // namespace cairn
