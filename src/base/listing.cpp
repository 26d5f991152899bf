// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/listing.h"

#include "base/descriptor.h"
#include "base/parallel.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <atomic>
#include <chrono>

#include <algorithm>
#include <array>

namespace cairn {
namespace {

using ListingClock = std::chrono::steady_clock;

/// A local call takes a few microseconds.
constexpr std::chrono::microseconds slowCall(100);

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

Result<std::vector<DirEntry>> namesIn(const Descriptor& opened, const Path& folder)
{
    std::vector<DirEntry> entries;
    alignas(dirent64) std::array<char, 32 * KiB> buffer;
    for (;;) {
        const long length =
            ::syscall(SYS_getdents64, opened.get(), buffer.data(), buffer.size()); // glibc 2.28 has no wrapper
        if (length == 0 || (length < 0 && errno == ENOENT))                        // removed meanwhile
            return entries;
        if (length < 0)
            return systemFailure(errno, folder, "cannot list");
        constexpr long leastPerEntry = 32;
        entries.reserve(entries.empty() ? length / leastPerEntry : 0);
        for (long at = 0; at < length;) {
            const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
            at += entry->d_reclen;
            if (const std::string_view name = entry->d_name; name != "." && name != "..")
                entries.push_back({std::string(name)});
        }
    }
}

/// One that has vanished loses its name.
Result<> describeEntry(const Descriptor& opened, const Path& folder, DirEntry& entry)
{
    struct stat status{};
    if (::fstatat(opened.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
        entry.info = infoOf(status, folder, entry.name);
    else if (errno == ENOENT)
        entry.name.clear();
    else
        return systemFailure(errno, folder, "cannot list");
    return {};
}

} // namespace

FileInfo infoOf(const struct stat& status, const Path& base, std::string_view name)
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

Result<std::vector<DirEntry>> listFolder(const Path& folder)
{
    constexpr std::size_t timedAtOnce = 16;
    // Not opendir(), whose own stat is one more round trip for each folder.
    const Descriptor opened = CAIRN_TRY(openDescriptor(folder, forReading | O_DIRECTORY, "cannot list"));
    std::vector<DirEntry> entries = CAIRN_TRY(namesIn(opened, folder));
    std::span<DirEntry> rest = entries;
    for (bool isSlow = false; !rest.empty() && !isSlow;) {
        const std::span<DirEntry> some = rest.first(std::min(rest.size(), timedAtOnce));
        rest = rest.subspan(some.size());
        const auto start = ListingClock::now();
        for (DirEntry& entry : some)
            CAIRN_TRY(describeEntry(opened, folder, entry));
        isSlow = rest.size() > timedAtOnce && ListingClock::now() - start > timedAtOnce * slowCall;
    }
    if (!rest.empty())
        CAIRN_TRY(runInAnyOrder(rest.size(), WaitingCrew(rest.size() / 4).workers(), [&](std::size_t job, std::size_t) {
            return describeEntry(opened, folder, rest[job]);
        }));
    std::erase_if(entries, [](const DirEntry& entry) { return entry.name.empty(); });
    return entries;
}

bool answersFromAfar(const Path& folder)
{
    constexpr std::array<std::uint32_t, 10> networked{
        NFS_SUPER_MAGIC, AFS_FS_MAGIC, V9FS_MAGIC,
        0xff534d42, // CIFS
        0xfe534d42, // SMB 2
        0x00c36400, // Ceph
        0x0bd00bd0, // Lustre
        0x47504653, // GPFS
        0x19830326, // BeeGFS
        0x65735546, // FUSE
    };
    for (int attempt = 0; attempt < 3; ++attempt) { // a busy machine can slow any one
        const auto start = ListingClock::now();
        const auto opened = openDescriptor(folder, O_PATH, "cannot open");
        struct statfs disk{};
        if (!opened || ::fstatfs(opened->get(), &disk) != 0)
            return false;
        if (std::ranges::count(networked, std::uint32_t(disk.f_type)) > 0)
            return true;
        if (ListingClock::now() - start < slowCall)
            return false;
    }
    return true;
}

} // namespace cairn
