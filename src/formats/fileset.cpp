// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/fileset.h"

#include "base/json.h"
#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/jsonvalues.h"
#include "formats/open.h"
#include "formats/roles.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view indexSuffix = ".index.json";

class FileSet {
public:
    FileSet(FileSystem& fs, const Path& folder, const std::vector<Path>& files, const Task& task)
        : m_fs(fs)
        , m_folder(folder)
        , m_task(task)
    {
        for (const Path& file : files) {
            const Path relative = relativePath(file, folder);
            if (std::none_of(relative.begin(), relative.end(),
                             [](const Path& part) { return isTemporaryName(part.native()) || part == ".cairn"; }))
                m_files.try_emplace(std::string(withoutWrapperSuffix(relative.native())), file);
        }
    }

    Result<Contents> open()
    {
        m_contents.format = "folder";
        for (const auto& [name, file] : m_files) {
            if (name.ends_with(indexSuffix))
                CAIRN_TRY(tolerate(readIndex(name, file)));
        }
        for (const auto& [name, file] : m_files) {
            if (!name.ends_with(indexSuffix))
                CAIRN_TRY(tolerate(add(name, file)));
        }
        return std::move(m_contents);
    }

private:
    struct Shard {
        std::string prefix;
        std::set<std::string> tensors;
    };

    Result<> tolerate(Result<> outcome)
    {
        if (!outcome && !outcome.failedAs(ErrorKind::Cancelled))
            m_contents.problems.push_back(outcome.error());
        return m_task.check();
    }

    Result<> readIndex(const std::string& name, const Path& file)
    {
        const Json index = CAIRN_TRY(readJsonFile(m_fs, file));
        for (const auto& entry : member(index, "weight_map").items()) {
            if (!entry.value().is_string())
                return corrupt(file, "the entry of tensor '{}' names no file", entry.key());
            const std::string shardName = (Path(name).parent_path() / entry.value().get<std::string>()).native();
            const auto [shard, isNew] = m_shards.try_emplace(shardName);
            shard->second.prefix = name.substr(0, name.size() - indexSuffix.size());
            shard->second.tensors.insert(entry.key());
            if (isNew && !m_files.contains(shardName))
                m_contents.problems.push_back(
                    {ErrorKind::Corrupt, m_folder / shardName, "this shard is missing; " + nameOf(file) + " lists it"});
        }
        return {};
    }

    Result<> add(const std::string& name, const Path& file)
    {
        const std::string base = nameOf(Path(name));
        const std::string extension = extensionOf(base);
        if (extension == "json") {
            if (!hasWord(base, {"tokenizer", "vocab", "tokens", "merges"}) && !hasWrapperSuffix(file.native()))
                m_contents.absorb(CAIRN_TRY(readJsonValues(CAIRN_TRY(m_fs.open(file)), m_task)), name);
            return {};
        }
        if (base.starts_with('.') || hasWord(base, {"tokenizer", "spiece", "sentencepiece", "tfevents"})
            || isOneOf(extension,
                       {"md", "txt", "log", "yaml", "yml", "csv", "jsonl", "py", "png", "jpg", "html", "jinja"}))
            return {};

        // Only a name that promises a checkpoint makes content that is not one a problem.
        const SourcePtr source = CAIRN_TRY(m_fs.open(file));
        if (!hasCheckpointExtension(base) && !CAIRN_TRY(isTensorFile(*source)) && !CAIRN_TRY(wrapperOf(*source)))
            return {};
        Contents contents = CAIRN_TRY(openSource(source, m_task));
        const auto shard = m_shards.find(name);
        if (shard == m_shards.end()) {
            m_contents.absorb(std::move(contents), name);
            return {};
        }
        for (const Tensor& tensor : contents.tensors)
            shard->second.tensors.erase(tensor.name);
        contents.values.clear(); // every shard repeats them
        m_contents.absorb(std::move(contents), shard->second.prefix);
        if (!shard->second.tensors.empty())
            return corrupt(file, "it lacks tensor '{}', which the index places in it", *shard->second.tensors.begin());
        return {};
    }

    FileSystem& m_fs;
    const Path& m_folder;
    const Task& m_task;
    std::map<std::string, Path> m_files; ///< by name within the set
    std::map<std::string, Shard> m_shards;
    Contents m_contents;
};

} // namespace

Result<Contents> openFileSet(FileSystem& fs, const Path& folder, const std::vector<Path>& files, const Task& task)
{
    return FileSet(fs, folder, files, task).open();
}

Result<Contents> openPath(FileSystem& fs, const Path& path, const Task& task)
{
    if (CAIRN_TRY(statTarget(fs, path)).type != FileType::Folder)
        return openFile(fs, path, task);
    const Path real = CAIRN_TRY(fs.resolve(path));
    std::vector<Path> files;
    for (const TreeEntry& entry : CAIRN_TRY(listTree(fs, real))) {
        if (entry.info.type == FileType::File || entry.info.type == FileType::Link)
            files.push_back(path / relativePath(entry.path, real));
    }
    return openFileSet(fs, path, files, task);
}

} // namespace cairn
