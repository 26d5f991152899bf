// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/fileset.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/completeness.h"
#include "formats/distributed.h"
#include "formats/jsonvalues.h"
#include "formats/open.h"
#include "formats/readers.h"
#include "formats/roles.h"
#include "formats/standins.h"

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
            if (!isWithinTemporary(relative.native()))
                m_files.try_emplace(std::string(withoutWrapperSuffix(relative.native())), file);
        }
    }

    Result<Contents> open()
    {
        m_contents.format = "folder";
        findStandIns();
        for (const auto& [name, file] : m_files) {
            if (name.ends_with(indexSuffix))
                CAIRN_TRY(tolerate(readIndex(name, file)));
        }
        for (const auto& [name, file] : m_files) {
            if (!name.ends_with(indexSuffix))
                CAIRN_TRY(tolerate(add(name, file)));
        }
        for (const auto missing : {missingDeepSpeedRanks, missingPipelineParts})
            std::ranges::copy(missing(m_folder, m_files, m_contents), std::back_inserter(m_contents.problems));
        CAIRN_TRY(allowForArchives());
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

    /// `NAME.xz` or `NAME.gpg` takes the place of a NAME that is absent, which is then unsupported and not missing.
    void findStandIns()
    {
        StandIns found = standInsAmong(m_fs, m_files);
        m_splitParts = std::move(found.splitParts);
        m_files.merge(found.parts);
        m_archives = std::move(found.archives);
    }

    /// What is missing may be inside an archive such as `weights.7z`, so it is no evidence of damage.
    Result<> allowForArchives()
    {
        if (m_archives.empty())
            return {};
        bool lacksSomething = std::ranges::none_of(m_contents.tensors, [](const Tensor& tensor) {
            return roleOfTensor(tensor.name, tensor.shape.size()) == Role::Weights;
        });
        for (Error& problem : m_contents.problems) {
            const std::string name(withoutWrapperSuffix(relativePath(problem.path, m_folder).native()));
            if (problem.kind != ErrorKind::Corrupt || m_files.contains(name))
                continue;
            problem.kind = ErrorKind::Unsupported;
            problem.cause += fmt::format("; it may be inside {}", nameOf(m_archives.front()));
            lacksSomething = true;
        }
        for (const Path& archive : m_archives) {
            if (lacksSomething && !m_opened.contains(archive))
                CAIRN_TRY(tolerate(absorbFile(nameOf(archive), archive)));
        }
        return {};
    }

    Result<> absorbFile(const std::string& name, const Path& file)
    {
        Contents contents = CAIRN_TRY(openFolderFile(CAIRN_TRY(m_fs.open(file)), m_allowance, m_task));
        return m_allowance.absorb(m_contents, std::move(contents), name);
    }

    /// Unwrapped, and admitted to the allowance.
    Result<SourcePtr> openJson(const Path& file)
    {
        SourcePtr source = CAIRN_TRY(unwrapFully(CAIRN_TRY(m_fs.open(file)), m_task));
        m_allowance.admit(*source);
        return source;
    }

    Result<> readIndex(const std::string& name, const Path& file)
    {
        const Json index = CAIRN_TRY(readJsonDocument(*CAIRN_TRY(openJson(file)), m_allowance, m_task));
        for (const auto& entry : member(index, "weight_map").items()) {
            if (!entry.value().is_string())
                return corrupt(file, "the entry of tensor '{}' names no file", entry.key());
            const std::string shardName = (Path(name).parent_path() / entry.value().get<std::string>()).native();
            const auto [shard, isNew] = m_shards.try_emplace(shardName);
            CAIRN_TRY(m_allowance.spend(entry.key().size()
                                        + (isNew ? KiB + 32 * shardName.size() : 2 * Allowance::nodeOverhead)));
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
        const std::string place = name.substr(0, name.size() - base.size());
        if (base == ".metadata")
            return addDistributed(place, file);
        if (extension == "distcp")
            return m_files.contains(place + ".metadata")
                       ? Result<>()
                       : corrupt(m_folder / place / ".metadata", "it is missing: the save did not finish");
        if (isOneOf(base, {"_CHECKPOINT_METADATA", "_METADATA", "saved_model.pb"}) || extension == "index")
            return fail(ErrorKind::Unsupported, file, "there is no reader for the checkpoints of {}",
                        base[0] == '_' ? "Orbax" : "TensorFlow");
        if (extension == "json") {
            if (hasWord(base, {"tokenizer", "vocab", "tokens", "merges"}) || nameOf(file) != base)
                return {};
            Contents values = CAIRN_TRY(readJsonValues(CAIRN_TRY(openJson(file)), m_allowance, m_task));
            return m_allowance.absorb(m_contents, std::move(values), name);
        }
        if (base.starts_with('.') || base.ends_with(".tune_metadata")
            || hasWord(base, {"tokenizer", "spiece", "sentencepiece", "tfevents"}) || isCompanionExtension(extension))
            return {};

        // Only a name that promises a checkpoint makes content that is not one a problem.
        const SourcePtr source = CAIRN_TRY(m_fs.open(file));
        const bool promises = hasCheckpointExtension(base) || base == "checkpoint" || isCompressedPart(nameOf(file));
        if (!promises && !CAIRN_TRY(isTensorFile(*source))
            && !(extension.empty() && looksLikeJson(CAIRN_TRY(source->head(64)))))
            return {};
        if (m_splitParts.contains(file))
            return fail(ErrorKind::Unsupported, file,
                        "it looks like one part of a file that was split; join them first");
        m_opened.insert(file);
        Contents contents = CAIRN_TRY(openFolderFile(source, m_allowance, m_task));
        const auto shard = m_shards.find(name);
        if (shard == m_shards.end())
            return m_allowance.absorb(m_contents, std::move(contents), name);
        for (const Tensor& tensor : contents.tensors)
            shard->second.tensors.erase(tensor.name);
        contents.values.clear(); // every shard repeats them
        CAIRN_TRY(m_allowance.absorb(m_contents, std::move(contents), shard->second.prefix));
        if (!shard->second.tensors.empty())
            return corrupt(file, "it lacks tensor '{}', which the index places in it", *shard->second.tensors.begin());
        return {};
    }

    Result<> addDistributed(const std::string& place, const Path& metadata)
    {
        const auto openData = [&](const std::string& name) -> Result<SourcePtr> {
            const auto file = m_files.find(place + name);
            if (file == m_files.end())
                return corrupt(m_folder / place / name, "this data file is missing; .metadata lists it");
            // Unless its name says so, a file that starts as compressed has only its first slice compressed.
            SourcePtr source = CAIRN_TRY(m_fs.open(file->second));
            if (!hasWrapperSuffix(file->second.native()))
                return source;
            return m_contents.checked.emplace_back(CAIRN_TRY(unwrapFully(source, m_task)));
        };
        const std::string_view prefix = std::string_view(place).substr(0, place.size() - 1);
        Contents contents = CAIRN_TRY(readDistributed(CAIRN_TRY(m_fs.open(metadata)), openData, m_allowance, m_task));
        return m_allowance.absorb(m_contents, std::move(contents), prefix);
    }

    FileSystem& m_fs;
    const Path& m_folder;
    const Task& m_task;
    Allowance m_allowance;
    FileNames m_files;
    std::vector<Path> m_archives;
    std::set<Path> m_splitParts;
    std::set<Path> m_opened;
    std::map<std::string, Shard> m_shards;
    Contents m_contents;
};

} // namespace

Result<Contents> openFileSet(FileSystem& fs, const Path& folder, const std::vector<Path>& files, const Task& task)
{
    return FileSet(fs, folder, files, task).open();
}

} // namespace cairn
