// SPDX-License-Identifier: GPL-3.0-or-later
#include "formats/fileset.h"

#include "base/text.h"
#include "codec/wrapper.h"
#include "formats/completeness.h"
#include "formats/jsonvalues.h"
#include "formats/open.h"
#include "formats/readers.h"
#include "formats/roles.h"
#include "formats/shards.h"
#include "formats/spanning.h"
#include "formats/standins.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

class FileSet {
public:
    FileSet(FileSystem& fs, const Path& folder, const std::vector<Path>& files, const Task& task)
        : m_fs(fs)
        , m_folder(folder)
        , m_task(task)
        , m_parts(fs, folder, &m_files, task)
    {
        for (const Path& shard : staleShardsAmong(fs, files)) {
            m_contents.remarks.push_back(
                {shard, FindingCode::StaleShard, "it is left from an earlier save; the index does not list it"});
            m_parts.claim(std::string(withoutWrapperSuffix(relativePath(shard, folder).native())));
        }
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
            if (name.ends_with(shardIndexSuffix))
                CAIRN_TRY(tolerate(readIndex(name, file)));
        }
        for (const auto& [name, file] : m_files) {
            if (const SpanningFormat* format = formatLedBy(name))
                CAIRN_TRY(tolerate(addSpanning(*format, name)));
        }
        for (const auto& [name, file] : m_files) {
            if (!name.ends_with(shardIndexSuffix) && !m_parts.isClaimed(name))
                CAIRN_TRY(tolerate(add(name, file)));
        }
        // Orbax takes handlers of any kind, so a save of its may be sound and still show no tensor.
        if (m_files.contains("_CHECKPOINT_METADATA") && m_contents.tensors.empty() && m_contents.problems.empty())
            CAIRN_TRY(tolerate(fail(ErrorKind::Unsupported, m_folder, "none of its items is a tree of arrays")));
        markGatheredWeights(m_contents);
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
        bool lacksSomething = std::ranges::none_of(m_contents.tensors,
                                                   [](const Tensor& tensor) { return tensor.role() == Role::Weights; });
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
            shard->second.prefix = name.substr(0, name.size() - shardIndexSuffix.size());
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
        if (const SpanningFormat* format = formatWithPart(name))
            return requireLeader(*format, name);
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
        if (base == "checkpoint" && CAIRN_TRY(source->head(32)).starts_with("model_checkpoint_path"))
            return {}; // TensorFlow's list of its saves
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

    Result<> addSpanning(const SpanningFormat& format, const std::string& name)
    {
        m_opened.insert(m_files.at(name));
        Contents contents = CAIRN_TRY(format.read(m_parts, name, m_allowance, m_task));
        std::ranges::move(m_parts.takeChecked(), std::back_inserter(contents.checked));
        const std::string prefix = format.needsItsFolder ? Path(name).parent_path().native() : name;
        return m_allowance.absorb(m_contents, std::move(contents), prefix);
    }

    Result<> requireLeader(const SpanningFormat& format, const std::string& name)
    {
        const std::vector<std::string> leaders = format.leadersOf(name);
        const auto isThere = [&](const std::string& leader) { return m_files.contains(leader); };
        if (std::ranges::any_of(leaders, isThere) || !m_absentLeaders.insert(leaders.front()).second)
            return {};
        return corrupt(m_folder / leaders.front(), "it is missing: the save did not finish");
    }

    FileSystem& m_fs;
    const Path& m_folder;
    const Task& m_task;
    Allowance m_allowance;
    FileNames m_files;
    Parts m_parts;
    std::set<std::string> m_absentLeaders;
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
