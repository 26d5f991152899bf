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

    Result<> write(Bytes bytes) override
    {
        CAIRN_TRY(m_owner.beforeChange(m_path));
        std::string written(bytes.data(), bytes.size());
        if (m_owner.corruptsWrites && m_path.parent_path().filename() != "journal" && written.size() > 16)
            written[written.size() / 2] ^= 1;
        return m_real->write(written);
    }

    /// Only noted: a real sync would make the tests slow and prove nothing more.
    Result<> finish() override
    {
        CAIRN_TRY(m_owner.beforeChange(m_path));
        m_owner.m_unsynced.erase(m_path);
        return {};
    }

private:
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
    m_unsynced.insert(path);
    return std::make_unique<File>(*this, path, CAIRN_TRY(m_real.create(path)));
}

Result<> FaultyFileSystem::makeFolder(const Path& path)
{
    CAIRN_TRY(beforeChange(path));
    return m_real.makeFolder(path);
}

Result<> FaultyFileSystem::rename(const Path& from, const Path& to)
{
    CAIRN_TRY(beforeChange(from));
    for (const Path& path : std::exchange(m_unsynced, {}))
        m_unsynced.insert(isWithin(path, from) ? absolutePath(to / relativePath(path, from)) : path);
    return m_real.rename(from, to);
}

Result<> FaultyFileSystem::remove(const Path& path)
{
    CAIRN_TRY(beforeChange(path));
    return m_real.remove(path);
}

Result<> FaultyFileSystem::setAttributes(const Path& path, const FileInfo& like)
{
    CAIRN_TRY(beforeChange(path));
    return m_real.setAttributes(path, like);
}

Result<std::unique_ptr<FileLock>> FaultyFileSystem::lock(const Path& path)
{
    CAIRN_TRY(beforeChange(path));
    return m_real.lock(path);
}

} // namespace cairn::test
