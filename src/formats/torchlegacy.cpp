// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "formats/pickle/walker.h"
#include "formats/readers.h"
#include "formats/torchdocument.h"

namespace cairn {
namespace {

using pickle::Pickle;

bool isLegacyMagic(const Pickle& first)
{
    return first.root.kind == pickle::Kind::BigInt && first.blobs[first.root.bits].data == legacyMagic;
}

/// After the pickles, each storage is a count of elements and then its data, in the order of the list of keys.
Result<std::map<std::string, pickle::Storage>> locateStorages(const Pickle& object, const Pickle& keys)
{
    const SourcePtr& source = object.source;
    std::map<std::string, pickle::StorageId> ids;
    for (const pickle::Value value : object.persistentIds) {
        const pickle::StorageId id = CAIRN_TRY(parseStorageId(object, value));
        ids.try_emplace(id.key, id);
    }

    std::vector<std::pair<const pickle::StorageId*, std::uint64_t>> places;
    std::uint64_t end = keys.end;
    for (const pickle::Value key : keys.items(keys.root)) {
        const auto id = ids.find(std::string(keys.text(key).value_or("")));
        if (id == ids.end() || end >> 62)
            return corrupt(source->path(), "its list of storages does not match its tensors");
        places.emplace_back(&id->second, end + 8);
        end += 8 + id->second.bytes;
    }
    if (end > source->size())
        return corrupt(source->path(), "truncated: {} of its {} bytes are missing", end - source->size(), end);

    std::map<std::string, pickle::Storage> storages;
    for (const auto& [id, offset] : places) {
        const auto count = loadLittle<std::uint64_t>(CAIRN_TRY(source->readString(offset - 8, 8)));
        if (count != id->bytes / sizeOf(id->dtype))
            return corrupt(source->path(), "the length of the storage at byte {} is damaged", offset);
        SourcePtr data = CAIRN_TRY(sliceSource(source, offset, id->bytes));
        storages[id->key] = {std::move(data), offset};
    }
    return storages;
}

Result<TorchDocument> documentAfter(const Pickle& magic, const Task& task)
{
    const SourcePtr& source = magic.source;
    const Pickle version = CAIRN_TRY(pickle::readPickle(source, magic.end, task));
    const Pickle system = CAIRN_TRY(pickle::readPickle(source, version.end, task));
    Pickle object = CAIRN_TRY(pickle::readPickle(source, system.end, task));
    const Pickle keys = CAIRN_TRY(pickle::readPickle(source, object.end, task));
    for (const Pickle* other : {&magic, &version, &system, &keys}) // Python would run these too
        object.imports.insert(other->imports.begin(), other->imports.end());

    auto storages = CAIRN_TRY(locateStorages(object, keys));
    return TorchDocument{std::move(object), std::move(storages)};
}

Result<Contents> readLegacy(const Pickle& magic, const Task& task)
{
    const TorchDocument document = CAIRN_TRY(documentAfter(magic, task));
    pickle::Container container;
    container.storage = [&](const pickle::StorageId& id) -> Result<pickle::Storage> {
        const auto found = document.storages.find(id.key);
        if (found == document.storages.end())
            return corrupt(magic.source->path(), "the data of storage '{}' is missing", id.key);
        return found->second;
    };
    Contents contents = CAIRN_TRY(pickle::listContents(document.pickle, container, task));
    contents.format = "torch-legacy";
    return contents;
}

Result<Contents> listPlainPickle(const Pickle& graph, const Task& task)
{
    const Path& path = graph.source->path();
    std::map<std::string, ImportUse> nestedImports;
    pickle::Container container;
    container.nestedFile = [&](const SourcePtr& bytes) -> Result<Contents> {
        const Pickle magic = CAIRN_TRY(pickle::readPickle(bytes, 0, task));
        if (!isLegacyMagic(magic))
            return corrupt(path, "a storage inside it is damaged");
        Contents nested = CAIRN_TRY(readLegacy(magic, task));
        nestedImports.merge(nested.imports[path]);
        return nested;
    };
    Contents contents = CAIRN_TRY(pickle::listContents(graph, container, task));
    contents.imports[path].merge(nestedImports);
    contents.format = "pickle";
    return contents;
}

} // namespace

bool looksLikePickle(std::string_view head)
{
    if (head.size() >= 2 && head[0] == '\x80')
        return head[1] >= 2 && head[1] <= 5;
    return head.starts_with("(dp0\n") || head.starts_with("(dp1\n") || head.starts_with("(lp0\n")
           || head.starts_with("}q") || head.starts_with("ccollections\n") || head.starts_with("ccopy_reg\n");
}

Result<Contents> readPickleFile(const SourcePtr& source, const Task& task)
{
    const Pickle first = CAIRN_TRY(pickle::readPickle(source, 0, task));
    return isLegacyMagic(first) ? readLegacy(first, task) : listPlainPickle(first, task);
}

Result<TorchDocument> legacyDocument(const SourcePtr& source, const Task& task)
{
    return documentAfter(CAIRN_TRY(pickle::readPickle(source, 0, task)), task);
}

Result<Contents> readPlainPickle(const SourcePtr& source, std::uint64_t offset, const Task& task)
{
    return listPlainPickle(CAIRN_TRY(pickle::readPickle(source, offset, task)), task);
}

} // namespace cairn
