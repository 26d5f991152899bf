// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "formats/archives.h"
#include "formats/pickle/walker.h"
#include "formats/torchdocument.h"
#include "formats/zip.h"

#include <algorithm>

namespace cairn {
namespace {

/// The lines of TorchScript source that open a class or list its tensors, each after a newline.
std::string declarationsIn(std::string_view code)
{
    std::string kept;
    while (!code.empty()) {
        const std::string_view line = code.substr(0, code.find('\n'));
        code.remove_prefix(std::min(line.size() + 1, code.size()));
        const std::string_view statement = trimmed(line);
        if (line.starts_with("class ") || statement.starts_with("__parameters__")
            || statement.starts_with("__buffers__"))
            kept.append("\n").append(line);
    }
    return kept;
}

class TorchArchive {
public:
    TorchArchive(Path path, const ZipIndex& index, std::string folder, Allowance& allowance)
        : m_path(std::move(path))
        , m_index(index)
        , m_folder(std::move(folder))
        , m_allowance(allowance)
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

        Contents contents = CAIRN_TRY(pickle::listContents(graph, container, m_allowance, task));
        contents.format = scripted ? "torchscript" : "torch-zip";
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
        auto graph = readLeadingPickle(data, m_allowance, task);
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
        if (const ZipMember* member = find(file); member && isNew) {
            const std::uint64_t length = std::min(member->data->size(), 16 * MiB);
            CAIRN_TRY(m_allowance.spend(length));
            code->second = declarationsIn(CAIRN_TRY(member->data->head(length)));
            member->release();
        }
        CAIRN_TRY(m_allowance.work(className.size() + code->second.size()));

        std::set<std::string> names;
        const std::string heading = fmt::format("class {}(", className.substr(dot + 1));
        const std::size_t start = code->second.find("\n" + heading);
        if (start == std::string::npos)
            return names;
        const std::string_view body =
            std::string_view(code->second).substr(start, code->second.find("\nclass ", start + 1) - start);
        CAIRN_TRY(m_allowance.require(32 * body.size())); // as a list of parts, and then as a set
        CAIRN_TRY(m_allowance.spend(body.size()));
        const auto parts = split(body, '"');
        for (std::size_t i = 1; i < parts.size(); i += 2)
            names.emplace(parts[i]);
        return names;
    }

    Path m_path;
    const ZipIndex& m_index;
    std::string m_folder;
    Allowance& m_allowance;
    bool m_bigEndian = false;
    std::map<std::string, std::string> m_code;
};

} // namespace

Result<TorchDocument> zipDocument(const SourcePtr& source, const Task& task)
{
    Allowance allowance(*source);
    const ZipIndex index = CAIRN_TRY(readZipIndex(source, allowance, task));
    for (const auto& [name, member] : index) {
        const std::string folder = name.substr(0, name.find('/') + 1);
        if (name == folder + "data.pkl" && !index.contains(folder + "constants.pkl"))
            return TorchArchive(source->path(), index, folder, allowance).document(task);
    }
    return fail(ErrorKind::Unsupported, source->path(), "torch.save did not write it, so it cannot be rewritten");
}

bool isTorchArchive(const ZipIndex& index)
{
    return std::ranges::any_of(index, [&](const auto& member) {
        const std::string& name = member.first;
        const std::string folder = name.substr(0, name.find('/') + 1);
        // Zarr, for one, also has a `data/0`.
        return name == folder + "data.pkl" || (name == folder + "data/0" && index.contains(folder + "version"));
    });
}

Result<Contents> readTorchArchive(const ZipIndex& index, Allowance& allowance, const Task& task)
{
    const Path& path = index.begin()->second.data->path();
    for (const auto& [name, member] : index) {
        const std::string folder = name.substr(0, name.find('/') + 1);
        if (name == folder + "data.pkl")
            return TorchArchive(path, index, folder, allowance).read(task);
    }
    return corrupt(path, "the record 'data.pkl', which describes its tensors, is missing");
}

} // namespace cairn
