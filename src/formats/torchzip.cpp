// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "formats/pickle/walker.h"
#include "formats/readers.h"
#include "formats/torchdocument.h"
#include "formats/zip.h"

#include <algorithm>

namespace cairn {
namespace {

class TorchArchive {
public:
    TorchArchive(Path path, const ZipIndex& index, std::string folder)
        : m_path(std::move(path))
        , m_index(index)
        , m_folder(std::move(folder))
    {
    }

    Result<Contents> read(const Task& task)
    {
        const pickle::Pickle graph = CAIRN_TRY(readGraph(task));
        const bool scripted = find("constants.pkl") != nullptr;
        pickle::Container container;
        container.storage = [this](const pickle::StorageId& id) { return storage(id); };
        if (scripted)
            container.scriptTensors = [this](std::string_view name) { return declaredTensors(name); };

        Contents contents = CAIRN_TRY(pickle::listContents(graph, container, task));
        contents.format = scripted ? "torchscript" : "torch-zip";
        for (const auto& [name, member] : membersByPosition(m_index))
            contents.checked.push_back(member.data);
        return contents;
    }

    Result<TorchDocument> document(const Task& task)
    {
        TorchDocument document;
        document.pickle = CAIRN_TRY(readGraph(task));
        for (const pickle::Value value : document.pickle.persistentIds) {
            const pickle::StorageId id = CAIRN_TRY(parseStorageId(document.pickle, value));
            document.storages[id.key] = CAIRN_TRY(storage(id));
        }
        return document;
    }

private:
    Result<pickle::Pickle> readGraph(const Task& task)
    {
        if (const ZipMember* order = find("byteorder"))
            m_bigEndian = CAIRN_TRY(order->data->head(3)) == "big";
        // A flipped bit can make a pickle say anything, so its CRC has the first word.
        const SourcePtr data = find("data.pkl")->data;
        auto graph = pickle::readPickle(data, 0, task);
        Task quiet = task.quiet();
        CAIRN_TRY(data->verify(quiet));
        return graph;
    }

    const ZipMember* find(std::string_view name) const
    {
        const auto found = m_index.find(m_folder + std::string(name));
        return found == m_index.end() ? nullptr : &found->second;
    }

    Result<pickle::Storage> storage(const pickle::StorageId& id) const
    {
        const ZipMember* member = find("data/" + id.key);
        if (!member)
            return corrupt(m_path, "the record 'data/{}', which holds tensor data, is missing", id.key);
        return pickle::Storage{member->data, member->position, m_bigEndian};
    }

    /// Reads `__parameters__ = ["weight", ]` and `__buffers__` from the source of a class.
    Result<std::set<std::string>> declaredTensors(std::string_view className)
    {
        const std::size_t dot = className.rfind('.');
        const std::string file = "code/" + replaceAll(className.substr(0, dot), ".", "/") + ".py";
        auto [code, isNew] = m_code.try_emplace(file);
        if (const ZipMember* member = find(file); member && isNew)
            code->second = CAIRN_TRY(member->data->head(16 * MiB));

        std::set<std::string> names;
        const std::string heading = fmt::format("class {}(", className.substr(dot + 1));
        bool inside = false;
        for (const std::string_view line : split(code->second, '\n')) {
            if (line.starts_with("class "))
                inside = line.starts_with(heading);
            if (!inside || !(trimmed(line).starts_with("__parameters__") || trimmed(line).starts_with("__buffers__")))
                continue;
            const auto parts = split(line, '"');
            for (std::size_t i = 1; i < parts.size(); i += 2)
                names.emplace(parts[i]);
        }
        return names;
    }

    Path m_path;
    const ZipIndex& m_index;
    std::string m_folder;
    bool m_bigEndian = false;
    std::map<std::string, std::string> m_code;
};

} // namespace

bool looksLikeZip(std::string_view head)
{
    return head.starts_with("PK\3\4");
}

Result<TorchDocument> zipDocument(const SourcePtr& source, const Task& task)
{
    const ZipIndex index = CAIRN_TRY(readZipIndex(source, task));
    for (const auto& [name, member] : index) {
        const std::string folder = name.substr(0, name.find('/') + 1);
        if (name == folder + "data.pkl" && !index.contains(folder + "constants.pkl"))
            return TorchArchive(source->path(), index, folder).document(task);
    }
    return fail(ErrorKind::Unsupported, source->path(), "torch.save did not write it, so it cannot be rewritten");
}

Result<Contents> readTorchZip(const SourcePtr& source, const Task& task)
{
    const ZipIndex index = CAIRN_TRY(readZipIndex(source, task));
    bool hasStorages = false;
    for (const auto& [name, member] : index) {
        const std::string folder = name.substr(0, name.find('/') + 1);
        if (name == folder + "data.pkl")
            return TorchArchive(source->path(), index, folder).read(task);
        hasStorages = hasStorages || name == folder + "data/0";
    }
    if (!index.empty() && std::ranges::all_of(index, [](const auto& member) { return member.first.ends_with(".npy"); }))
        return readNpz(index, task);
    if (hasStorages)
        return corrupt(source->path(), "the record 'data.pkl', which describes its tensors, is missing");
    return fail(ErrorKind::Unsupported, source->path(), "it is a zip archive that PyTorch did not write");
}

} // namespace cairn
