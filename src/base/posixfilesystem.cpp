// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/descriptor.h"
#include "base/filesystem.h"
#include "base/heartbeat.h"
#include "base/locks.h"
#include "base/permissions.h"
#include "base/reflink.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/listing.h"
#include "base/pagecache.h"
#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

namespace cairn {
namespace {

Result<> checked(int status, const Path& path, std::string_view doing)
{
    if (status != 0)
        return systemFailure(errno, path, doing);
    return {};
}

// Not mmap: a trainer may truncate the file while it is open.
Result<> readFully(const Descriptor& file, const Path& path, std::uint64_t offset, MutableBytes out)
{
    while (!out.empty()) {
        const auto count = TEMP_FAILURE_RETRY(::pread(file.get(), out.data(), out.size(), off_t(offset)));
        if (count < 0)
            return systemFailure(errno, path, "cannot read");
        if (count == 0)
            return fail(ErrorKind::Unreadable, path, "it shrank while it was being read");
        out = out.subspan(count);
        offset += count;
    }
    return {};
}

class PosixSource final : public ByteSource {
public:
    PosixSource(Descriptor file, Path path, std::uint64_t size)
        : m_file(std::move(file))
        , m_path(std::move(path))
        , m_size(size)
        , m_manners(m_file.get(), size)
    {
    }

    const Path& path() const override { return m_path; }
    std::uint64_t size() const override { return m_size; }
    bool allowsConcurrentReads() override { return true; }
    FileSystem* fileSystem() const override { return &realFileSystem(); }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override
    {
        m_manners.beforeRead(offset, out.size());
        return readFully(m_file, m_path, offset, out);
    }

private:
    Descriptor m_file;
    Path m_path;
    std::uint64_t m_size;
    CacheManners m_manners;
};

class PosixWritableFile final : public WritableFile {
public:
    PosixWritableFile(Descriptor file, Path path, bool isOnRamDisk)
        : m_file(std::move(file))
        , m_path(std::move(path))
        , m_isOnRamDisk(isOnRamDisk)
    {
    }

    Result<> write(Bytes bytes) override { return writeAt(std::exchange(m_end, m_end + bytes.size()), bytes); }

    Result<> writeAt(std::uint64_t offset, Bytes bytes) override
    {
        startWriteBack(offset, offset + bytes.size());
        while (!bytes.empty()) {
            const auto count = TEMP_FAILURE_RETRY(::pwrite(m_file.get(), bytes.data(), bytes.size(), off_t(offset)));
            if (count < 0)
                return systemFailure(errno, m_path, "cannot write");
            bytes = bytes.subspan(count);
            offset += count;
        }
        return {};
    }

    Result<> readAt(std::uint64_t offset, MutableBytes out) override { return readFully(m_file, m_path, offset, out); }

    bool isOnRamDisk() const override { return m_isOnRamDisk; }

    Result<> finish() override
    {
        if (::fsync(m_file.get()) != 0)
            return systemFailure(errno, m_path,
                                 meansUnsupported(errno) ? "its file system cannot sync files" : "cannot write");
        // Dropping the cached pages makes a read-back check see what the disk holds.
        ::posix_fadvise(m_file.get(), 0, 0, POSIX_FADV_DONTNEED);
        return checked(::close(m_file.release()), m_path, "cannot write"); // NFS may report a full quota only now
    }

private:
    /// Lets the disk work while the rest is still being made. It keeps a window behind, since writes may come a little
    /// out of order. It does not wait, which leaves any error for finish() to report.
    void startWriteBack(std::uint64_t start, std::uint64_t end) const
    {
        constexpr std::uint64_t window = 8 * MiB;
        if (const std::uint64_t reached = end / window; reached > start / window && reached >= 2)
            ::sync_file_range(m_file.get(), off_t((reached - 2) * window), window, SYNC_FILE_RANGE_WRITE);
    }

    Descriptor m_file;
    Path m_path;
    bool m_isOnRamDisk;
    std::uint64_t m_end = 0;
};

class PosixFileSystem final : public FileSystem {
public:
    PosixFileSystem()
    {
        // A sharded checkpoint, or a change to many runs, holds more files open than the usual soft limit allows.
        if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
            limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
            ::setrlimit(RLIMIT_NOFILE, &limit);
        }
    }

    Result<FileInfo> stat(const Path& path) override
    {
        struct stat status{};
        CAIRN_TRY(checked(::lstat(path.c_str(), &status), path, "cannot open"));
        return infoOf(status, path);
    }

    Result<std::vector<DirEntry>> list(const Path& folder) override { return listFolder(folder); }
    bool isFarAway(const Path& folder) override { return answersFromAfar(folder); }

    Result<Path> resolve(const Path& path) override
    {
        const std::unique_ptr<char, void (*)(void*)> real(::realpath(path.c_str(), nullptr), std::free);
        if (!real)
            return systemFailure(errno, path, "cannot open");
        return Path(real.get());
    }

    Result<Path> readLink(const Path& link) override
    {
        std::error_code error;
        Path target = std::filesystem::read_symlink(link, error);
        if (error)
            return systemFailure(error.value(), link, "cannot read the link");
        return target;
    }

    Result<SourcePtr> open(const Path& path) override
    {
        Descriptor file = CAIRN_TRY(openDescriptor(path, forReading, "cannot open"));
        struct stat status{};
        CAIRN_TRY(checked(::fstat(file.get(), &status), path, "cannot open"));
        if (!S_ISREG(status.st_mode))
            return fail(ErrorKind::Unreadable, path, "it is not a regular file");
        return std::make_shared<PosixSource>(std::move(file), path, status.st_size);
    }

    Result<std::uint64_t> freeSpace(const Path& folder) override
    {
        struct statvfs status{};
        const bool answered = ::statvfs(folder.c_str(), &status) == 0;
        if (!answered && !meansUnsupported(errno))
            return systemFailure(errno, folder, "cannot measure free space");
        // A full disk has no free blocks, but it does have blocks.
        if (!answered || status.f_blocks == 0 || status.f_frsize == 0)
            return fail(ErrorKind::Unsupported, folder, "its file system does not say how much space is free");
        return status.f_bavail * status.f_frsize;
    }

    Result<> requireWritable(const Path& folder) override
    {
        return checked(::faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS), folder,
                       "cannot delete what is in it");
    }

    Result<std::unique_ptr<WritableFile>> create(const Path& path) override
    {
        CAIRN_TRY(Heartbeat::shared().requireNoneLost());
        struct statfs disk{};
        const bool isRamDisk = ::statfs(path.parent_path().c_str(), &disk) == 0 && disk.f_type == TMPFS_MAGIC;
        // If a file is open for reading too, NFS may fetch a page before it writes a part of it.
        const int access = isRamDisk ? O_RDWR : O_WRONLY;
        Descriptor file = CAIRN_TRY(openDescriptor(path, access | O_CREAT | O_EXCL, "cannot create"));
        return std::make_unique<PosixWritableFile>(std::move(file), path, isRamDisk);
    }

    Result<> makeFolder(const Path& path, const Path& like) override
    {
        CAIRN_TRY(Heartbeat::shared().requireNoneLost());
        const FileInfo model = CAIRN_TRY(statTarget(*this, like));
        CAIRN_TRY(checked(::mkdir(path.c_str(), 0700), path, "cannot create"));
        copyFolderPermissions(path, like, model);
        return {};
    }

    Result<> rename(const Path& from, const Path& to) override
    {
        CAIRN_TRY(Heartbeat::shared().requireNoneLost());
        const std::string doing = "cannot move it to " + to.native();
        return checked(::rename(from.c_str(), to.c_str()), from, doing);
    }

    Result<> exchange(const Path& one, const Path& other) override
    {
        CAIRN_TRY(Heartbeat::shared().requireNoneLost());
        if (::renameat2(AT_FDCWD, one.c_str(), AT_FDCWD, other.c_str(), RENAME_EXCHANGE) == 0)
            return {};
        if (meansUnsupported(errno))
            return fail(ErrorKind::Unsupported, other, "its file system cannot swap two names");
        return systemFailure(errno, other, "cannot replace");
    }

    Result<> remove(const Path& path) override
    {
        CAIRN_TRY(Heartbeat::shared().requireNoneLost());
        return checked(::remove(path.c_str()), path, "cannot remove");
    }

    Result<> setAttributes(const Path& path, const FileInfo& like) override
    {
        const Timestamp time = std::max<Timestamp>(like.modified, 0);
        const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {time / nanosPerSecond, time % nanosPerSecond}}};
        if (::utimensat(AT_FDCWD, path.c_str(), times.data(), 0) != 0) {
            const bool isNotAllowed = errno == EPERM || errno == EACCES || meansUnsupported(errno);
            if (!isNotAllowed)
                return systemFailure(errno, path, "cannot set the time");
        }
        copyPermissions(path, like);
        return {};
    }

    Result<> syncFolder(const Path& folder) override
    {
        const Descriptor file = CAIRN_TRY(openDescriptor(folder, O_RDONLY | O_DIRECTORY, "cannot sync"));
        if (::fsync(file.get()) != 0 && !meansUnsupported(errno))
            return systemFailure(errno, folder, "cannot sync");
        return {};
    }

    Result<> syncFile(const Path& file) override
    {
        return PosixWritableFile(CAIRN_TRY(openDescriptor(file, forReading, "cannot sync")), file, false).finish();
    }

    Result<> requireSharing(const Path& file) override { return reflink::probe(file); }

    Result<> shareBlocks(const Path& original, const Path& copy) override { return reflink::share(original, copy); }

    std::string sharedBlocksOf(const Path& file) override { return reflink::sharedExtents(file); }

    Result<std::unique_ptr<FileLock>> lock(const Path& path) override
    {
        const bool isFolder = stat(path).value_or(FileInfo()).type == FileType::Folder;
        return isFolder ? lockFolder(path) : lockFile(path);
    }
};

} // namespace

FileSystem& realFileSystem()
{
    static PosixFileSystem instance;
    return instance;
}

} // namespace cairn
