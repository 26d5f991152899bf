// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/locks.h"

#include "base/descriptor.h"
#include "base/lease.h"
#include "base/permissions.h"

#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>

namespace cairn {
namespace {

class HeldLock final : public FileLock {
public:
    explicit HeldLock(Descriptor file, std::unique_ptr<Lease> lease = nullptr)
        : m_file(std::move(file))
        , m_lease(std::move(lease))
    {
    }

private:
    Descriptor m_file;
    std::unique_ptr<Lease> m_lease; // goes first, so whoever gets the kernel's lock next finds no lease
};

/// Returns 0, or the `errno` value.
/// NFS passes this kind of lock to the server, and unlike F_SETLK it also excludes other threads.
int tryToLock(const Descriptor& file)
{
    struct flock range{};
    range.l_type = F_WRLCK;
    return ::fcntl(file.get(), F_OFD_SETLK, &range) == 0 ? 0 : errno;
}

bool meansHeld(int code)
{
    return code == EAGAIN || code == EACCES;
}

/// Whether the file is on a kind of file system that only one kernel at a time can have mounted.
bool isOnLocalDisk(const Descriptor& file)
{
    constexpr std::uint32_t xfs = 0x58465342;
    constexpr std::uint32_t zfs = 0x2fc12fc1;
    constexpr auto localKinds = std::to_array<std::uint32_t>(
        {EXT4_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, xfs, zfs});
    struct statfs disk{};
    return ::fstatfs(file.get(), &disk) == 0 && std::ranges::count(localKinds, std::uint32_t(disk.f_type)) > 0;
}

/// A sandbox may grant every lock, whatever the disk.
bool excludesASecondLock(const Path& path)
{
    const auto again = openDescriptor(path, O_RDWR | O_NOFOLLOW, "cannot lock");
    return again && meansHeld(tryToLock(*again));
}

Result<KernelLock> takeKernelLock(const Descriptor& file, const Path& path)
{
    const int code = tryToLock(file);
    if (meansHeld(code))
        return lockFileIsBusy(path);
    if (code == ENOLCK || meansUnsupported(code))
        return KernelLock::Absent;
    if (code != 0)
        return systemFailure(code, path, "cannot lock");
    return isOnLocalDisk(file) && excludesASecondLock(path) ? KernelLock::Local : KernelLock::Doubtful;
}

/// Given no time, a server stamps its own.
Timestamp lagByTouching(const Descriptor& file, const Path& path)
{
    if (::futimens(file.get(), nullptr) != 0)
        return 0;
    const auto touched = realFileSystem().stat(path);
    return touched ? now() - touched->modified : 0;
}

} // namespace

Result<std::unique_ptr<FileLock>> lockFolder(const Path& folder)
{
    Descriptor opened = CAIRN_TRY(openDescriptor(folder, O_RDONLY | O_DIRECTORY, "cannot lock"));
    if (::flock(opened.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return lockIsBusy(folder);
    return std::make_unique<HeldLock>(std::move(opened));
}

Result<std::unique_ptr<FileLock>> lockFile(const Path& path)
{
    Descriptor file = CAIRN_TRY(openDescriptor(path, O_RDWR | O_CREAT | O_NOFOLLOW, "cannot lock"));
    if (auto folder = realFileSystem().stat(path.parent_path())) {
        folder->mode &= 0666;
        copyPermissions(path, *folder);
    }
    const KernelLock kernelLock = CAIRN_TRY(takeKernelLock(file, path));
    std::unique_ptr<Lease> lease = CAIRN_TRY(Lease::take(path, kernelLock));
    const Timestamp diskLag = lease ? lease->diskLag() : lagByTouching(file, path);
    auto held = std::make_unique<HeldLock>(std::move(file), std::move(lease));
    held->diskLag = diskLag;
    return held;
}

} // namespace cairn
