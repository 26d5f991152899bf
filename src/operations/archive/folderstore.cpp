// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/parallel.h"
#include "journal/staging.h"
#include "operations/archive/store.h"

#include <atomic>
#include <map>
#include <mutex>

namespace cairn {
namespace {

constexpr int deepestManifest = 2; // an archive, a run, a checkpoint

Result<> copyBlocks(ByteSource& source, ByteSink& sink, Task& task)
{
    return forEachBlock(source, task, [&](Bytes block) { return sink.write(block); });
}

class FolderStore final : public ArchiveStore {
public:
    FolderStore(FileSystem& fs, Path root)
        : m_fs(fs)
        , m_root(std::move(root))
    {
    }

    Result<> requireReachable(const Task&) override
    {
        Path nearest = m_root;
        while (!CAIRN_TRY(exists(m_fs, nearest)))
            nearest = nearest.parent_path();
        CAIRN_TRY(m_fs.list(nearest));
        if (!m_fs.requireWritable(nearest))
            return fail(ErrorKind::Unreadable, nearest, "it cannot be written to");
        return {};
    }

    Result<std::map<Path, std::string>> readManifests(const Task& task) override
    {
        std::map<Path, std::string> texts;
        CAIRN_TRY(addManifests(m_root, 0, texts, task));
        return texts;
    }

    Result<std::vector<Path>> listFolders(const Task& task) override
    {
        std::vector<Path> folders{"."};
        for (std::size_t next = 0; next < folders.size(); ++next) {
            CAIRN_TRY(task.check());
            const Path folder = folders[next];
            for (const DirEntry& entry : CAIRN_TRY(m_fs.list(m_root / folder))) {
                const Path inner = (folder / entry.name).lexically_normal();
                const bool isNear = folder == "." || !folder.has_parent_path();
                if (entry.info.type == FileType::Folder && isNear && liesInArchive(m_root / inner))
                    folders.push_back(inner);
            }
        }
        return folders;
    }

    Result<> send(const std::vector<Outgoing>& files, Existing existing, const Path& like, Task& task) override
    {
        CAIRN_TRY(makeFolders(m_fs, m_root.parent_path()));
        if (!CAIRN_TRY(exists(m_fs, m_root)))
            CAIRN_TRY(m_fs.makeFolder(m_root, like));
        CAIRN_TRY(m_fs.syncFolder(m_root.parent_path()));
        return forEachFile(files.size(), task,
                           [&](std::size_t index, Task& own) { return put(files[index], existing, own); });
    }

    Result<Digests> readBack(const std::vector<Path>& names, Task& task) override
    {
        Digests digests;
        for (const Path& name : names)
            digests[name] = std::string();
        CAIRN_TRY(forEachFile(names.size(), task, [&](std::size_t index, Task& own) {
            const auto file = m_fs.open(m_root / names[index]);
            digests.at(names[index]) = file ? sha256Of(**file, own) : Failure(file.error());
            return own.check();
        }));
        return digests;
    }

    Result<> fetch(const Path& name, const std::vector<Path>& files, const Path& to, Task& task) override
    {
        return forEachFile(files.size(), task, [&](std::size_t index, Task& own) -> Result<> {
            const SourcePtr source = CAIRN_TRY(m_fs.open(m_root / files[index]));
            const auto copy = CAIRN_TRY(m_fs.create(rebased("/" / files[index], "/" / name, to)));
            CAIRN_TRY(copyBlocks(*source, *copy, own));
            return copy->finish();
        });
    }

private:
    /// Several at once, since each waits for its sync.
    static Result<> forEachFile(std::size_t count, Task& task, const std::function<Result<>(std::size_t, Task&)>& work)
    {
        std::atomic<std::uint64_t> unreported = 0;
        const Task stopping = task.quiet();
        CAIRN_TRY(runInAnyOrder(count, streamWorkers(), [&](std::size_t job, std::size_t worker) {
            std::uint64_t done = 0;
            Task own = stopping.observedBy([&](const Progress& progress) {
                unreported += progress.done - std::exchange(done, progress.done);
                if (worker == 0)
                    task.advanceTo(task.done() + unreported.exchange(0));
            });
            own.begin(UINT64_MAX);
            return work(job, own);
        }));
        return task.advance(unreported);
    }

    Result<> put(const Outgoing& file, Existing existing, Task& task)
    {
        const Path path = m_root / file.name;
        if (existing == Existing::Kept && CAIRN_TRY(exists(m_fs, path)))
            return m_fs.syncFolder(path.parent_path()); // whoever put it there may have been killed before this
        {
            const std::scoped_lock lock(m_makingFolders);
            CAIRN_TRY(makeFoldersLike(m_fs, path.parent_path(), file.from.parent_path()));
        }
        if (file.from.empty())
            return writeAtomically(m_fs, path, file.text);

        const Path draft = draftOf(path);
        CAIRN_TRY(removeTree(m_fs, draft));
        const SourcePtr source = CAIRN_TRY(file.open(m_fs, task));
        Result<> written = writeDurably(m_fs, draft, CAIRN_TRY(m_fs.stat(file.from)),
                                        [&](ByteSink& sink) { return copyBlocks(*source, sink, task); });
        if (written)
            written = m_fs.rename(draft, path);
        if (!written)
            std::ignore = m_fs.remove(draft);
        CAIRN_TRY(std::move(written));
        return m_fs.syncFolder(path.parent_path());
    }

    Result<> addManifests(const Path& folder, int depth, std::map<Path, std::string>& texts, const Task& task)
    {
        CAIRN_TRY(task.check());
        const bool isInside = liesInArchive(folder);
        for (const DirEntry& entry : CAIRN_TRY(m_fs.list(folder))) {
            const Path path = folder / entry.name;
            const bool mayLeadToOne = isInside ? !liesInArchive(folder.parent_path()) : liesInArchive(path);
            if (entry.name == manifestName)
                texts[relativePath(folder, m_root)] = CAIRN_TRY(readFile(m_fs, path, largestManifest));
            else if (entry.info.type == FileType::Folder && depth < deepestManifest && mayLeadToOne)
                CAIRN_TRY(addManifests(path, depth + 1, texts, task));
        }
        return {};
    }

    FileSystem& m_fs;
    Path m_root;
    std::mutex m_makingFolders;
};

} // namespace

std::unique_ptr<ArchiveStore> folderStore(FileSystem& fs, const Path& root)
{
    return std::make_unique<FolderStore>(fs, root);
}

} // namespace cairn
