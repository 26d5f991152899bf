// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/descriptor.h"
#include "base/filesystem.h"
#include "base/heartbeat.h"
#include "base/locks.h"
#include "base/permissions.h"
#include "base/reflink.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

namespace cairn {
namespace {

/// Scratch disks are purged by access time, and their sites forbid renewing it. O_NONBLOCK is for named pipes, whose
/// opening would wait for a writer.
constexpr int forReading = O_RDONLY | O_NOATIME | O_NONBLOCK;

Result<> checked(int status, const Path& path, std::string_view doing)
{
    if (status != 0)
        return systemFailure(errno, path, doing);
    return {};
}

/// For a file that has a size but no blocks. Either it is one large hole, or its file system counts no blocks.
bool holdsData(const Path& file, const struct stat& status)
{
    // Asking takes an open, which is slow on just those file systems, so one answer stands for the whole device.
    static std::atomic<dev_t> deviceWithoutCounts;
    const bool mayBeInline = status.st_size <= 4096; // kept with its name, which says nothing of the device
    if (mayBeInline || status.st_dev == deviceWithoutCounts)
        return true;
    const auto opened = openDescriptor(file, forReading | O_NOFOLLOW, "cannot open");
    if (!opened)
        return true;
    if (::lseek(opened->get(), 0, SEEK_DATA) < 0)
        return errno != ENXIO;
    deviceWithoutCounts = status.st_dev;
    return true;
}

/// `name` is what leads from `base` to the file, if anything. They are joined only if the path is needed.
FileInfo infoOf(const struct stat& status, const Path& base, std::string_view name = {})
{
    FileInfo info;
    if (S_ISREG(status.st_mode))
        info.type = FileType::File;
    else if (S_ISDIR(status.st_mode))
        info.type = FileType::Folder;
    else if (S_ISLNK(status.st_mode))
        info.type = FileType::Link;
    info.size = status.st_size;
    info.allocated = static_cast<std::uint64_t>(status.st_blocks) * 512;
    const bool lacksBlocks = info.type == FileType::File && info.size > 0 && info.allocated == 0;
    if (lacksBlocks && holdsData(name.empty() ? base : base / name, status))
        info.allocated = info.size;
    constexpr time_t horizon = 4'000'000'000; // keeps times, and their differences, within 64 bits
    info.modified = std::clamp(status.st_mtim.tv_sec, -horizon, horizon) * nanosPerSecond + status.st_mtim.tv_nsec;
    info.touched = std::clamp(status.st_ctim.tv_sec, -horizon, horizon) * nanosPerSecond + status.st_ctim.tv_nsec;
    info.accessed = std::clamp(status.st_atim.tv_sec, -horizon, horizon) * nanosPerSecond;
    info.device = status.st_dev;
    info.inode = status.st_ino;
    info.links = status.st_nlink;
    info.mode = status.st_mode & 07777;
    info.owner = status.st_uid;
    info.group = status.st_gid;
    return info;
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
    {
    }

    const Path& path() const override { return m_path; }
    std::uint64_t size() const override { return m_size; }
    bool allowsConcurrentReads() override { return true; }
    FileSystem* fileSystem() const override { return &realFileSystem(); }

protected:
    Result<> readAt(std::uint64_t offset, MutableBytes out) override { return readFully(m_file, m_path, offset, out); }

private:
    Descriptor m_file;
    Path m_path;
    std::uint64_t m_size;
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

    Result<std::vector<DirEntry>> list(const Path& folder) override
    {
        // Not opendir(), whose own stat is one more round trip for each folder.
        const Descriptor opened = CAIRN_TRY(openDescriptor(folder, forReading | O_DIRECTORY, "cannot list"));
        std::vector<DirEntry> entries;
        alignas(dirent64) std::array<char, 32 * KiB> buffer;
        for (;;) {
            const ssize_t length = ::getdents64(opened.get(), buffer.data(), buffer.size());
            if (length == 0 || (length < 0 && errno == ENOENT)) // removed meanwhile
                return entries;
            if (length < 0)
                return systemFailure(errno, folder, "cannot list");
            for (ssize_t at = 0; at < length;) {
                const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
                at += entry->d_reclen;
                const std::string_view name = entry->d_name;
                if (name == "." || name == "..")
                    continue;
                struct stat status{};
                if (::fstatat(opened.get(), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
                    entries.push_back({std::string(name), infoOf(status, folder, name)});
                else if (errno != ENOENT)
                    return systemFailure(errno, folder, "cannot list");
            }
        }
    }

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
