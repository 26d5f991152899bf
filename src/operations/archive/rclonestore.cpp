// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/text.h"
#include "operations/archive/rclone.h"
#include "operations/archive/store.h"

#include <cstdlib>

#include <map>

namespace cairn {
namespace {

constexpr std::size_t digestLength = 64;

/// A private folder for lists, links and manifests. No checkpoint's data passes through it.
class Scratch {
public:
    Scratch() = default;
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    ~Scratch()
    {
        if (!m_path.empty())
            std::ignore = removeTree(realFileSystem(), m_path);
    }

    Result<Path> make()
    {
        std::error_code error;
        std::string name = absolutePath(std::filesystem::temp_directory_path(error)) / "cairn-rclone-XXXXXX";
        if (error || !::mkdtemp(name.data()))
            return systemFailure(error ? error.value() : errno, name, "cannot create");
        return m_path = name;
    }

private:
    Path m_path;
};

SourcePtr listOf(const std::vector<Path>& names)
{
    std::string lines;
    for (const Path& name : names)
        lines += name.native() + '\n';
    return memorySource(lines);
}

/// Makes `path` a file that rclone reads as the outgoing one.
Result<> mirror(const Outgoing& file, const Path& path)
{
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (file.from.empty())
        return CAIRN_TRY(realFileSystem().create(path))->write(file.text);
    std::filesystem::create_symlink(file.from, path, error);
    return error ? systemFailure(error.value(), path, "cannot create") : Result<>();
}

class RcloneStore final : public ArchiveStore {
public:
    RcloneStore(FileSystem& fs, ArchiveLocation root, Rclone rclone)
        : m_fs(fs)
        , m_root(std::move(root))
        , m_rclone(std::move(rclone))
    {
    }

    Result<> requireReachable(const Task& task) override
    {
        Task quiet = task.quiet();
        const Result<> listed = m_rclone.require({"lsf", "--dirs-only"}, {operand()}, quiet);
        return listed.failedAs(ErrorKind::NotFound) ? Result<>() : listed;
    }

    Result<std::map<Path, std::string>> readManifests(const Task& task) override
    {
        Scratch scratch;
        Task quiet = task.quiet();
        const Path folder = CAIRN_TRY(scratch.make());
        CAIRN_TRY(m_rclone.require({"copy", "--max-depth=3", fmt::format("--max-size={}B", largestManifest),
                                    fmt::format("--include={}", manifestName)},
                                   {operand(), folder}, quiet));
        std::map<Path, std::string> texts;
        for (const TreeEntry& file : CAIRN_TRY(listTree(realFileSystem(), folder))) {
            if (file.info.type == FileType::File && liesInArchive(m_root.path / relativePath(file.path, folder)))
                texts[relativePath(file.path.parent_path(), folder)] =
                    CAIRN_TRY(readFile(realFileSystem(), file.path, largestManifest));
        }
        return texts;
    }

    Result<std::vector<Path>> listFolders(const Task& task) override
    {
        Task quiet = task.quiet();
        const Rclone::Reply reply = CAIRN_TRY(m_rclone.run(
            {"lsf", "--dirs-only", "--dir-slash=false", "--recursive", "--max-depth=2"}, {operand()}, quiet));
        if (reply.error)
            return Failure(*reply.error);
        std::vector<Path> folders{"."};
        for (const std::string_view line : split(reply.output, '\n')) {
            if (!line.empty())
                folders.emplace_back(line);
        }
        return folders;
    }

    /// A folder of links lets one rclone send them all, each under its new name.
    Result<> send(const std::vector<Outgoing>& files, Existing existing, const Path&, Task& task) override
    {
        Scratch scratch;
        const Path folder = CAIRN_TRY(scratch.make());
        bool hasPlainFiles = false;
        for (const Outgoing& file : files) {
            CAIRN_TRY(file.unpacks ? stream(file, existing, task) : mirror(file, folder / file.name));
            hasPlainFiles = hasPlainFiles || !file.unpacks;
        }
        if (!hasPlainFiles)
            return {};
        // Reading back proves the copies, so rclone need not check them, nor read each file once more for a checksum.
        std::vector<std::string> options{"copy", "--copy-links", "--ignore-checksum", "--s3-disable-checksum"};
        options.emplace_back(existing == Existing::Kept ? "--ignore-existing" : "--ignore-times");
        options.emplace_back("--s3-no-head");
        if (std::ranges::all_of(files, &Path::empty, &Outgoing::from)) // manifests are all waiting and no data
            options.emplace_back("--transfers=16");
        return m_rclone.require(options, {folder, operand()}, task);
    }

    Result<Digests> readBack(const std::vector<Path>& names, Task& task) override
    {
        const Rclone::Reply reply = CAIRN_TRY(
            m_rclone.run({"hashsum", "--download", "--files-from-raw=-"}, {"sha256", operand()}, task, listOf(names)));
        if (reply.error && reply.error->kind != ErrorKind::NotFound && reply.failures.empty())
            return Failure(*reply.error);
        Digests digests;
        for (const std::string_view line : split(reply.output, '\n')) {
            if (line.find_first_not_of("0123456789abcdef") == digestLength && line.size() > digestLength + 2)
                digests.emplace(line.substr(digestLength + 2), std::string(line.substr(0, digestLength)));
        }
        for (const Path& name : names) {
            const Path shown = (m_root / name).text();
            if (const auto failure = reply.failures.find(name); failure != reply.failures.end())
                digests[name] = fail(ErrorKind::Unreadable, shown, "rclone says: {}", failure->second);
            else if (!digests.contains(name))
                digests[name] = reply.error && reply.error->kind != ErrorKind::NotFound
                                    ? Failure(*reply.error)
                                    : fail(ErrorKind::NotFound, shown, "it is not there");
        }
        return digests;
    }

    Result<> fetch(const Path& name, const std::vector<Path>& files, const Path& to, Task& task) override
    {
        std::vector<Path> inner;
        for (const Path& file : files)
            inner.push_back(relativePath("/" / file, "/" / name));
        if (files == std::vector{name})
            CAIRN_TRY(m_rclone.require({"copyto", "--ignore-checksum"}, {operand(name), to}, task));
        else
            CAIRN_TRY(m_rclone.require({"copy", "--ignore-checksum", "--files-from-raw=-"}, {operand(name), to}, task,
                                       listOf(inner)));

        for (const Path& file : files) {
            const Result<> synced = m_fs.syncFile(rebased("/" / file, "/" / name, to));
            if (synced.failedAs(ErrorKind::NotFound))
                return fail(ErrorKind::NotFound, (m_root / file).text(), "it is not there");
            CAIRN_TRY(synced);
        }
        return {};
    }

private:
    std::string operand(const Path& name = {}) const { return Rclone::operandFor(m_root / name); }

    Result<> stream(const Outgoing& file, Existing existing, Task& task) const
    {
        Task quiet = task.quiet();
        if (existing == Existing::Kept && !CAIRN_TRY(m_rclone.run({"lsf"}, {operand(file.name)}, quiet)).output.empty())
            return {};
        const SourcePtr source = CAIRN_TRY(file.open(m_fs, task));
        return m_rclone.require({"rcat", fmt::format("--size={}", source->size())}, {operand(file.name)}, task, source);
    }

    FileSystem& m_fs;
    ArchiveLocation m_root;
    Rclone m_rclone;
};

} // namespace

Result<std::unique_ptr<ArchiveStore>> rcloneStore(FileSystem& fs, const ArchiveLocation& root)
{
    return std::make_unique<RcloneStore>(fs, root, CAIRN_TRY(Rclone::find(root)));
}

} // namespace cairn
