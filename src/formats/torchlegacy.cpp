// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/bytereader.h"
#include "base/text.h"
#include "formats/foreign.h"
#include "formats/pickle/walker.h"
#include "formats/readers.h"
#include "formats/torchdocument.h"

namespace cairn {
namespace {

using namespace std::string_view_literals;
using pickle::Pickle;

constexpr std::uint64_t bytesPerStorage = 224; ///< its place, its slice and its entry in a map

bool isLegacyMagic(const Pickle& first)
{
    return first.root.kind == pickle::Kind::BigInt && first.blobs[first.root.bits].data == legacyMagic;
}

/// One encrypted file in 16,000 begins with the two bytes of a protocol. Python follows them with a frame, or soon
/// stores its first value in the memo.
bool isSurelyPickle(std::string_view head)
{
    if (!looksLikePickle(head))
        return false;
    const bool isText = head[0] != '\x80';
    const bool isTooShortForACipher = head.size() < 32;
    if (isText || isTooShortForACipher)
        return true;
    const bool hasFrame = head[2] == '\x95' && head.substr(8, 3) == "\0\0\0"sv;
    return hasFrame || containsAny(head, {"q\0"sv, "q\1", legacyMagic});
}

/// After the pickles, each storage is a count of elements and then its data, in the order of the list of keys.
Result<std::map<std::string, pickle::Storage>> locateStorages(const Pickle& object, const Pickle& keys,
                                                              Allowance& allowance)
{
    const SourcePtr& source = object.source;
    std::map<std::string, pickle::StorageId> ids;
    for (const pickle::Value value : object.persistentIds) {
        const pickle::StorageId id = CAIRN_TRY(parseStorageId(object, value));
        if (ids.try_emplace(id.key, id).second)
            CAIRN_TRY(allowance.spend(sizeof(id) + Allowance::nodeOverhead + 3 * Allowance::heldBy(id.key)));
    }

    std::vector<std::pair<const pickle::StorageId*, std::uint64_t>> places;
    std::uint64_t end = keys.end;
    for (const pickle::Value key : keys.items(keys.root)) {
        const auto id = ids.find(std::string(keys.text(key).value_or("")));
        if (id == ids.end() || end >> 62)
            return corrupt(source->path(), "its list of storages does not match its tensors");
        CAIRN_TRY(allowance.spend(bytesPerStorage));
        places.emplace_back(&id->second, end + 8);
        end += 8 + id->second.bytes;
    }
    if (end > source->size())
        return truncated(source->path(), "{} of its {} bytes are missing", end - source->size(), end);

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

Result<TorchDocument> documentAfter(const Pickle& magic, Allowance& allowance, const Task& task)
{
    const SourcePtr& source = magic.source;
    const Pickle version = CAIRN_TRY(pickle::readPickle(source, magic.end, allowance, task));
    const Pickle system = CAIRN_TRY(pickle::readPickle(source, version.end, allowance, task));
    Pickle object = CAIRN_TRY(pickle::readPickle(source, system.end, allowance, task));
    const Pickle keys = CAIRN_TRY(pickle::readPickle(source, object.end, allowance, task));
    for (const Pickle* other : {&magic, &version, &system, &keys}) // Python would run these too
        object.imports.insert(other->imports.begin(), other->imports.end());

    auto storages = CAIRN_TRY(locateStorages(object, keys, allowance));
    return TorchDocument{std::move(object), std::move(storages)};
}

Result<Contents> readLegacy(const Pickle& magic, Allowance& allowance, const Task& task)
{
    const TorchDocument document = CAIRN_TRY(documentAfter(magic, allowance, task));
    pickle::Container container;
    container.storage = [&](const pickle::StorageId& id) -> Result<pickle::Storage> {
        const auto found = document.storages.find(id.key);
        if (found == document.storages.end())
            return corrupt(magic.source->path(), "the data of storage '{}' is missing", id.key);
        return found->second;
    };
    Contents contents = CAIRN_TRY(pickle::listContents(document.pickle, container, allowance, task));
    contents.format = "torch-legacy";
    return contents;
}

Result<Contents> listPlainPickle(const Pickle& graph, Allowance& allowance, const Task& task)
{
    const Path& path = graph.source->path();
    std::map<std::string, ImportUse> nestedImports;
    pickle::Container container;
    container.nestedFile = [&](const SourcePtr& bytes) -> Result<Contents> {
        const Pickle magic = CAIRN_TRY(pickle::readPickle(bytes, 0, allowance, task));
        if (!isLegacyMagic(magic))
            return corrupt(path, "a storage inside it is damaged");
        Contents nested = CAIRN_TRY(readLegacy(magic, allowance, task));
        nestedImports.merge(nested.imports[path]);
        return nested;
    };
    Contents contents = CAIRN_TRY(pickle::listContents(graph, container, allowance, task));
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
           || head.starts_with("}q\0"sv) || head.starts_with("}q\1") || head.starts_with("ccollections\n")
           || head.starts_with("ccopy_reg\n");
}

Result<Pickle> readLeadingPickle(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    auto first = pickle::readPickle(source, 0, allowance, task);
    if (first.failedAs(ErrorKind::Corrupt) && !isSurelyPickle(CAIRN_TRY(source->head(128))))
        return unrecognised(*source, task);
    return first;
}

Result<Contents> readPickleFile(const SourcePtr& source, Allowance& allowance, const Task& task)
{
    const Pickle first = CAIRN_TRY(readLeadingPickle(source, allowance, task));
    return isLegacyMagic(first) ? readLegacy(first, allowance, task) : listPlainPickle(first, allowance, task);
}

Result<TorchDocument> legacyDocument(const SourcePtr& source, const Task& task)
{
    Allowance allowance(*source);
    return documentAfter(CAIRN_TRY(pickle::readPickle(source, 0, allowance, task)), allowance, task);
}

Result<Contents> readPlainPickle(const SourcePtr& source, std::uint64_t offset, Allowance& allowance, const Task& task)
{
    return listPlainPickle(CAIRN_TRY(pickle::readPickle(source, offset, allowance, task)), allowance, task);
}

} // namespace cairn
