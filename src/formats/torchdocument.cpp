// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/torchdocument.h"

#include "formats/open.h"
#include "formats/readers.h"
#include "formats/zipwriter.h"

#include <algorithm>

namespace cairn {

Result<TorchDocument> openTorchDocument(SourcePtr source, const Task& task)
{
    source = CAIRN_TRY(unwrapFully(std::move(source), task));
    if (!CAIRN_TRY(isTorchFile(*source)))
        return fail(ErrorKind::Unsupported, source->path(), "torch.save did not write it, so it cannot be rewritten");
    return looksLikeZip(CAIRN_TRY(source->head(4))) ? zipDocument(source, task) : legacyDocument(source, task);
}

Result<std::vector<TorchMember>> torchMembers(const std::vector<const TorchDocument*>& documents,
                                              const pickle::Recipe& recipe)
{
    std::map<const pickle::Storage*, std::string> keys;
    std::vector<const pickle::Storage*> storages;
    const std::string graph = CAIRN_TRY(writePickle(recipe, [&](const pickle::Ref& ref) -> Result<std::string> {
        const pickle::StorageId id = CAIRN_TRY(parseStorageId(*ref.pickle, ref.value));
        const TorchDocument& document =
            **std::ranges::find(documents, ref.pickle, [](const TorchDocument* d) { return &d->pickle; });
        const auto stored = document.storages.find(id.key);
        if (stored == document.storages.end() || stored->second.source->size() < id.bytes)
            return corrupt(ref.pickle->source->path(), "the data of storage '{}' is missing", id.key);
        if (stored->second.bigEndian || id.viewOffset != 0)
            return fail(ErrorKind::Unsupported, ref.pickle->source->path(),
                        "it has big-endian storages or views of storages, which cannot be rewritten");
        const auto [key, isNew] = keys.try_emplace(&stored->second, std::to_string(storages.size()));
        if (isNew)
            storages.push_back(&stored->second);
        return key->second;
    }));

    const Path& path = recipe.root.pickle->source->path();
    std::vector<TorchMember> members{{"archive/data.pkl", memorySource(graph, path)},
                                     {"archive/byteorder", memorySource("little")}};
    for (const pickle::Storage* storage : storages)
        members.push_back({"archive/data/" + keys[storage], storage->source, storage});
    members.push_back({"archive/version", memorySource("3\n")});
    return members;
}

Result<> writeTorchZip(const std::vector<const TorchDocument*>& documents, const pickle::Recipe& recipe, ByteSink& sink,
                       Task& task)
{
    ZipWriter zip(sink, task);
    for (const TorchMember& member : CAIRN_TRY(torchMembers(documents, recipe))) {
        CAIRN_TRY(zip.add(member.name, *member.data));
        CAIRN_TRY(member.data->verify(task)); // or a new checksum would vouch for damaged data
    }
    return zip.finish();
}

} // namespace cairn
