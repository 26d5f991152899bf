// SPDX-License-Identifier: GPL-3.0-or-later
#include "support/faultyfilesystem.h"

#include <utility>

namespace cairn::test {

class FaultyFileSystem::File final : public WritableFile {
public:
    File(FaultyFileSystem& owner, Path path, std::unique_ptr<WritableFile> real)
        : m_owner(owner)
        , m_path(std::move(path))
        , m_real(std::move(real))
    {
    }

    Result<> write(Bytes bytes) override { return m_real->write(CAIRN_TRY(asWritten(bytes))); }
    Result<> writeAt(std::uint64_t offset, Bytes bytes) override
    {
        return m_real->writeAt(offset, CAIRN_TRY(asWritten(bytes)));
    }
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        CAIRN_TRY(m_owner.beforeRead(m_path));
        ++m_owner.earlyReads;
        return CAIRN_TRY(m_owner.m_real.open(m_path))->read(offset, out); // the real disk may be of any kind
    }
    bool isOnRamDisk() const override { return m_owner.isRamDisk; }

    /// Only noted: a real sync would make the tests slow and prove nothing more.
    Result<> finish() override
    {
        CAIRN_TRY(m_owner.beforeChange(m_path));
        const std::scoped_lock lock(m_owner.m_mutex);
        m_owner.m_unsynced.erase(m_path);
        return {};
    }

private:
    Result<std::string> asWritten(Bytes bytes)
    {
        CAIRN_TRY(m_owner.beforeChange(m_path));
        std::string written(bytes.data(), bytes.size());
        if (m_owner.corruptsWrites && m_path.parent_path().filename() != "journal" && written.size() > 16)
            written[written.size() / 2] ^= 1;
        return written;
    }

    FaultyFileSystem& m_owner;
    Path m_path;
    std::unique_ptr<WritableFile> m_real;
};

void FaultyFileSystem::dropUnsyncedData()
{
    for (const Path& path : m_unsynced) {
        std::error_code gone;
        std::filesystem::resize_file(path, 0, gone);
    }
}

void FaultyFileSystem::dropUnsyncedNames()
{
    for (; !m_nameChanges.empty(); m_nameChanges.pop_back()) {
        if (!m_nameChanges.back().unsyncedFolders.empty())
            m_nameChanges.back().takeBack();
    }
}

void FaultyFileSystem::note(std::set<Path> folders, std::function<void()> takeBack)
{
    const std::scoped_lock lock(m_mutex);
    m_nameChanges.push_back({std::move(folders), std::move(takeBack)});
}

void FaultyFileSystem::noteMove(const Path& from, const Path& to, std::set<Path> folders)
{
    note(std::move(folders), [this, from, to] {
        if (!exists(m_real, from).value_or(true))
            std::ignore = m_real.rename(to, from); // it fails if a later, durable change has made it moot
    });
}

Result<std::vector<DirEntry>> FaultyFileSystem::list(const Path& folder)
{
    CAIRN_TRY(beforeRead(folder));
    return m_real.list(folder);
}

Result<SourcePtr> FaultyFileSystem::open(const Path& path)
{
    CAIRN_TRY(beforeRead(path));
    return m_real.open(path);
}

Result<std::unique_ptr<WritableFile>> FaultyFileSystem::create(const Path& path)
{
    CAIRN_TRY(beforeChange(path));
    auto real = CAIRN_TRY(m_real.create(path));
    note({path.parent_path()}, [this, path] { std::ignore = m_real.remove(path); });
    const std::scoped_lock lock(m_mutex);
    m_unsynced.insert(path);
    return std::make_unique<File>(*this, path, std::move(real));
}

Result<> FaultyFileSystem::requireWritable(const Path& folder)
{
    return folder == readOnlyFolder ? systemFailure(EACCES, folder, "cannot delete what is in it")
                                    : m_real.requireWritable(folder);
}

Result<> FaultyFileSystem::makeFolder(const Path& path, const Path& like)
{
    CAIRN_TRY(beforeChange(path));
    CAIRN_TRY(m_real.makeFolder(path, like));
    note({path.parent_path()}, [this, path] { std::ignore = removeTree(m_real, path); });
    return {};
}

Result<> FaultyFileSystem::rename(const Path& from, const Path& to)
{
    CAIRN_TRY(beforeChange(from));
    if (CAIRN_TRY(exists(m_real, to))) { // two steps here, and one in a real rename
        const Path stash = m_removed.filePath(QString::number(++m_removals)).toStdString();
        CAIRN_TRY(m_real.rename(to, stash));
        noteMove(to, stash, {to.parent_path()});
    }
    CAIRN_TRY(m_real.rename(from, to));
    noteMove(from, to, {from.parent_path(), to.parent_path()});
    const std::scoped_lock lock(m_mutex);
    for (const Path& path : std::exchange(m_unsynced, {}))
        m_unsynced.insert(isWithin(path, from) ? absolutePath(to / relativePath(path, from)) : path);
    return {};
}

Result<> FaultyFileSystem::exchange(const Path& one, const Path& other)
{
    if (!canExchange)
        return fail(ErrorKind::Unsupported, other, "its file system cannot swap two names");
    CAIRN_TRY(beforeChange(other));
    CAIRN_TRY(m_real.exchange(one, other));
    note({one.parent_path(), other.parent_path()}, [this, one, other] { std::ignore = m_real.exchange(one, other); });
    return {};
}

Result<> FaultyFileSystem::remove(const Path& path)
{
    CAIRN_TRY(beforeChange(path));
    if (!m_real.list(path).value_or(std::vector<DirEntry>()).empty() && CAIRN_TRY(stat(path)).type == FileType::Folder)
        return m_real.remove(path); // which fails
    const Path stash = m_removed.filePath(QString::number(++m_removals)).toStdString();
    CAIRN_TRY(m_real.rename(path, stash));
    noteMove(path, stash, {path.parent_path()});
    return {};
}

Result<> FaultyFileSystem::syncFile(const Path& file)
{
    CAIRN_TRY(beforeChange(file));
    return m_real.syncFile(file);
}

Result<> FaultyFileSystem::shareBlocks(const Path& original, const Path& copy)
{
    CAIRN_TRY(beforeChange(copy));
    return m_real.shareBlocks(original, copy);
}

Result<> FaultyFileSystem::syncFolder(const Path& folder)
{
    CAIRN_TRY(beforeChange(folder));
    const std::scoped_lock lock(m_mutex);
    for (NameChange& change : m_nameChanges)
        change.unsyncedFolders.erase(folder);
    return {};
}

Result<> FaultyFileSystem::setAttributes(const Path& path, const FileInfo& like)
{
    CAIRN_TRY(beforeChange(path));
    return m_real.setAttributes(path, like);
}

Result<std::unique_ptr<FileLock>> FaultyFileSystem::lock(const Path& path)
{
    if (stat(path).value_or(FileInfo()).type != FileType::Folder)
        CAIRN_TRY(beforeChange(path));
    auto held = CAIRN_TRY(m_real.lock(path));
    held->diskLag = diskLag;
    return held;
}

} // namespace cairn::test
