// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/download.h"

#include "api/values/address.h"
#include "base/descriptor.h"
#include "base/digest.h"
#include "base/text.h"

#include <algorithm>
#include <map>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view workSuffix = ".download";

bool isFolderHere(const Path& path)
{
    const auto info = statTarget(realFileSystem(), path);
    return info && info->type == FileType::Folder;
}

/// A folder that is there stays the same one: a shell may be in it, or a disk mounted on it.
Result<> putInPlace(FileSystem& fs, const Path& copy, const Path& target)
{
    if (!isFolderHere(target))
        return moveDurably(fs, copy, target);
    for (const DirEntry& entry : CAIRN_TRY(fs.list(copy)))
        CAIRN_TRY(moveDurably(fs, copy / entry.name, target / entry.name));
    return fs.remove(copy);
}

Path placeOf(const Path& root, const FileDigest& file)
{
    return file.name.empty() ? root : root / file.name;
}

Result<std::uint64_t> checkedSize(const std::vector<FileDigest>& files, const Path& source)
{
    constexpr std::uint64_t largestFile = std::uint64_t(1) << 44;
    std::set<Path> names;
    std::uint64_t bytes = 0;
    for (const FileDigest& file : files) {
        const bool isTheSource = file.name.empty() && files.size() == 1;
        const bool isInside = staysInside(file.name) && !contains(file.name, {"\0", 1}) && !file.name.ends_with('/');
        const bool isState =
            std::ranges::count(Path(file.name), Path(stateFolderName)) > 0 || isWithin(file.name, workSuffix);
        if ((!isTheSource && !isInside) || isState || !names.insert(file.name).second || file.bytes > largestFile)
            return fail(ErrorKind::Refused, source, "the server lists '{}', which cannot be a part of it", file.name);
        bytes += file.bytes;
    }
    if (files.empty())
        return fail(ErrorKind::NotFound, source, "there are no files in it");
    return bytes;
}

class Downloader {
public:
    Downloader(Client& client, Path source, Path partial, Task& task)
        : m_client(client)
        , m_source(std::move(source))
        , m_partial(std::move(partial))
        , m_task(task)
    {
    }

    /// Of an earlier attempt, it keeps only what may be the start of one of these files. Returns the size of that.
    Result<std::uint64_t> clearFor(const std::vector<FileDigest>& files)
    {
        std::map<Path, std::uint64_t> sizes;
        for (const FileDigest& file : files)
            sizes[placeOf(m_partial, file)] = file.bytes;
        std::uint64_t kept = 0;
        for (const auto& [path, info] : listTree(m_fs, m_partial).value_or(std::vector<TreeEntry>())) {
            const auto next = sizes.upper_bound(path);
            const bool holdsOne = info.type == FileType::Folder && next != sizes.end() && isWithin(next->first, path);
            if (info.type == FileType::File && sizes.contains(path) && info.size <= sizes[path])
                kept += info.size;
            else if (!holdsOne)
                CAIRN_TRY(removeTree(m_fs, path));
        }
        return kept;
    }

    /// Returns how much of it was there already.
    Result<std::uint64_t> fetch(const FileDigest& file)
    {
        const Path copy = placeOf(m_partial, file);
        const std::uint64_t before = m_task.done();
        const std::uint64_t present = m_fs.stat(copy).value_or(FileInfo()).size;
        std::error_code ignored; // opening the file says why
        std::filesystem::create_directories(copy.parent_path(), ignored);
        CAIRN_TRY(append(file, present));
        if (CAIRN_TRY(sha256Of(copy)) == file.sha256)
            return present;
        CAIRN_TRY(m_fs.remove(copy));
        if (present == 0)
            return corrupt(placeOf(m_source, file),
                           "its copy does not match its digest; it may have changed meanwhile");
        m_task.advanceTo(before); // what was there is of an earlier version
        return fetch(file);
    }

private:
    Result<> append(const FileDigest& file, std::uint64_t offset)
    {
        const Path copy = placeOf(m_partial, file);
        const Descriptor output =
            CAIRN_TRY(openDescriptor(copy, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW, "cannot create"));
        std::uint64_t left = file.bytes - offset;
        const auto write = [&](const Block& block) -> Result<> {
            if (block.bytes.size() > left)
                return fail(ErrorKind::Refused, placeOf(m_source, file), "the server sends more than it announced");
            left -= block.bytes.size();
            for (Bytes rest = block.bytes; !rest.empty();) {
                const ssize_t count = TEMP_FAILURE_RETRY(::write(output.get(), rest.data(), rest.size()));
                if (count < 0)
                    return systemFailure(errno, copy, "cannot write");
                rest = rest.subspan(count);
            }
            return m_task.advance(block.bytes.size());
        };
        m_task.describe("Downloading " + nameOf(placeOf(m_source, file)));
        CAIRN_TRY(m_task.advance(offset));
        Task quiet = m_task.quiet();
        if (left > 0)
            CAIRN_TRY(m_client.ask(ContentsRequest{placeOf(m_source, file), offset, left}, quiet, write));
        return m_fs.syncFile(copy);
    }

    Result<std::string> sha256Of(const Path& copy)
    {
        Sha256 digest;
        Task quiet = m_task.quiet();
        CAIRN_TRY(forEachBlock(*CAIRN_TRY(m_fs.open(copy)), quiet, [&](Bytes bytes) {
            digest.add(bytes);
            return Result<>();
        }));
        return digest.finishHex();
    }

    FileSystem& m_fs = realFileSystem();
    Client& m_client;
    const Path m_source;
    const Path m_partial;
    Task& m_task;
};

} // namespace

Result<> checkDownloadTo(const Path& destination)
{
    if (destination.empty() || isRemote(destination))
        return fail(ErrorKind::Usage, destination, "a download goes to a path on this machine");
    const auto entries = realFileSystem().list(destination);
    const auto isWork = [](const DirEntry& entry) { return entry.name == workSuffix; };
    const bool isEmptyFolder = entries && std::ranges::all_of(*entries, isWork);
    if (CAIRN_TRY(exists(realFileSystem(), destination)) && !isEmptyFolder)
        return fail(ErrorKind::Refused, destination, "it already exists, and will not be overwritten");
    return {};
}

Result<Download> download(Client& client, const Path& source, const Path& destination, Task& task)
{
    const bool namesFolder = isFolderHere(destination) || destination.native().ends_with('/');
    if (!namesFolder || isRemote(destination))
        CAIRN_TRY(checkDownloadTo(destination));
    FileSystem& fs = realFileSystem();
    Download result;
    result.files = CAIRN_TRY(client.ask(DigestsRequest{source}, task));
    result.bytes = CAIRN_TRY(checkedSize(result.files, source));

    const bool isOneFile = result.files[0].name.empty();
    result.output = isOneFile && namesFolder ? destination / nameOf(source) : destination;
    CAIRN_TRY(checkDownloadTo(result.output));
    const Path target = absolutePath(result.output);
    if (isOneFile && isFolderHere(target))
        return fail(ErrorKind::Refused, result.output, "it is a folder, and will not be replaced by a file");
    const Path work = isFolderHere(target) ? target / workSuffix
                                           : target.parent_path() / fmt::format(".{}{}", nameOf(target), workSuffix);
    CAIRN_TRY(makeFolders(fs, work));
    if (CAIRN_TRY(fs.stat(work)).type != FileType::Folder)
        return fail(ErrorKind::Refused, work, "it must be a real folder");
    const auto lock = CAIRN_TRY(fs.lock(work));
    Downloader downloader(client, source, work / "partial", task);
    const std::uint64_t needed = result.bytes - CAIRN_TRY(downloader.clearFor(result.files));
    if (const std::uint64_t room = CAIRN_TRY(roomIn(fs, work)); room < needed) {
        std::ignore = fs.remove(work); // if it is empty
        return fail(ErrorKind::NoSpace, destination, "it needs {}, and only {} is free", formatBytes(needed),
                    formatBytes(room));
    }

    task.begin(result.bytes);
    for (const FileDigest& file : result.files)
        result.resumedBytes += CAIRN_TRY(downloader.fetch(file));
    CAIRN_TRY(checkDownloadTo(result.output));
    CAIRN_TRY(putInPlace(fs, work / "partial", target));
    CAIRN_TRY(fs.remove(work));
    return result;
}

} // namespace cairn
