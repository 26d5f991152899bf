// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

#include <QTemporaryDir>

#include <atomic>
#include <mutex>
#include <set>

namespace cairn::test {

/// The real file system, with a hook before every call that can make it fail or wait.
class FaultyFileSystem final : public FileSystem {
public:
    /// Before each call that changes the disk, and before each open(). An error takes the place of the call.
    /// Several threads may call them at once.
    std::function<Result<>(const Path&)> beforeChange = [](const Path&) { return Result<>(); };
    std::function<Result<>(const Path&)> beforeRead = beforeChange;
    /// Flips a bit in whatever is written, as a bad disk would.
    bool seemsFarAway = false;
    bool corruptsWrites = false;
    bool isRamDisk = false;
    std::atomic<int> earlyReads = 0; ///< of files that were still being written

    /// As on NFS.
    bool canExchange = true;
    Timestamp diskLag = 0;
    Path readOnlyFolder; ///< by its permissions, which do not bind a test that runs as root
    std::optional<std::uint64_t> spaceLeft;

    /// Empties every file that was written but not synced, as a power cut may.
    void dropUnsyncedData();
    /// Takes back every change to a folder that has not been synced since, as a power cut may too.
    void dropUnsyncedNames();

    Result<FileInfo> stat(const Path& path) override { return m_real.stat(path); }
    Result<std::vector<DirEntry>> list(const Path& folder) override;
    Result<Path> resolve(const Path& path) override { return m_real.resolve(path); }
    Result<Path> readLink(const Path& link) override { return m_real.readLink(link); }
    Result<SourcePtr> open(const Path& path) override;
    Result<std::uint64_t> freeSpace(const Path& folder) override
    {
        return spaceLeft ? *spaceLeft : m_real.freeSpace(folder);
    }
    bool isFarAway(const Path& folder) override { return seemsFarAway || m_real.isFarAway(folder); }
    Result<> requireWritable(const Path& folder) override;
    Result<std::unique_ptr<WritableFile>> create(const Path& path) override;
    Result<> makeFolder(const Path& path, const Path& like) override;
    Result<> rename(const Path& from, const Path& to) override;
    Result<> exchange(const Path& one, const Path& other) override;
    Result<> remove(const Path& path) override;
    Result<> setAttributes(const Path& path, const FileInfo& like) override;
    Result<> syncFolder(const Path& folder) override;
    Result<> syncFile(const Path& file) override;
    Result<> requireSharing(const Path& file) override { return m_real.requireSharing(file); }
    Result<> shareBlocks(const Path& original, const Path& copy) override;
    std::string sharedBlocksOf(const Path& file) override { return m_real.sharedBlocksOf(file); }
    Result<std::unique_ptr<FileLock>> lock(const Path& path) override;

private:
    class File;

    struct NameChange {
        std::set<Path> unsyncedFolders;
        std::function<void()> takeBack;
    };

    void note(std::set<Path> folders, std::function<void()> takeBack);
    void noteMove(const Path& from, const Path& to, std::set<Path> folders);

    FileSystem& m_real = realFileSystem();
    std::mutex m_mutex;
    std::set<Path> m_unsynced;
    std::vector<NameChange> m_nameChanges;
    QTemporaryDir m_removed; ///< where removed things wait, in case their removal is taken back
    std::atomic<int> m_removals = 0;
};

} // namespace cairn::test
