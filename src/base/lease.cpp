// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/lease.h"

#include "base/descriptor.h"
#include "base/heartbeat.h"
#include "base/processid.h"
#include "base/text.h"

#include <sys/stat.h>

#include <atomic>

namespace cairn {
namespace {

/// How long an untouched lease lasts, if its process cannot be seen from here.
constexpr Timestamp lifetime = 600 * nanosPerSecond;
constexpr std::string_view busyText = "another Cairn is changing this run; try again when it has finished";

/// A lease as found on the disk.
struct Claim {
    Path file;
    ProcessId holder;
    bool hasLocalLock = false;
    Timestamp touched = 0;
};

std::string prefixFor(const Path& lockFile)
{
    return nameOf(lockFile) + ".lease_";
}

/// No name is used twice, so removing a dead lease can never hit a live one.
Path newLeasePath(const Path& lockFile, KernelLock kernelLock)
{
    static std::atomic<std::uint64_t> count;
    const ProcessId& self = thisProcess();
    return lockFile.parent_path()
           / fmt::format("{}{}_{}_{}_{}_{}_{}", prefixFor(lockFile), self.host, self.space, self.pid, self.started,
                         count++, kernelLock == KernelLock::Local ? "local" : "shared");
}

/// A name that cannot be read may be from a later version. It gives an unknown holder, which is judged by its time.
Claim claimOf(const Path& lockFile, const DirEntry& entry)
{
    Claim claim{.file = lockFile.parent_path() / entry.name, .touched = entry.info.modified};
    const auto fields = split(std::string_view(entry.name).substr(prefixFor(lockFile).size()), '_');
    if (fields.size() != 6)
        return claim;
    const auto pid = parseInteger(fields[2]);
    const auto started = parseInteger(fields[3]);
    if (!pid || !started)
        return claim;
    claim.holder = {.host = std::string(fields[0]), .space = std::string(fields[1]), .pid = *pid, .started = *started};
    claim.hasLocalLock = fields[5] == "local";
    return claim;
}

Result<std::vector<Claim>> claimsOn(const Path& lockFile)
{
    const std::string prefix = prefixFor(lockFile);
    std::vector<Claim> claims;
    for (const DirEntry& entry : CAIRN_TRY(realFileSystem().list(lockFile.parent_path()))) {
        if (entry.info.type == FileType::File && entry.name.starts_with(prefix))
            claims.push_back(claimOf(lockFile, entry));
    }
    return claims;
}

bool isLive(const Claim& claim, KernelLock ours, Timestamp diskTime)
{
    // We hold the very lock that it held. This spares the wait after a reboot, or the end of a container.
    if (claim.hasLocalLock && ours == KernelLock::Local)
        return false;
    const Liveness liveness = livenessOf(claim.holder);
    if (liveness == Liveness::Unknown)
        return diskTime - claim.touched < lifetime;
    return liveness == Liveness::Running;
}

Failure heldBy(const Path& lockFile, const Claim& claim)
{
    const ProcessId& holder = claim.holder;
    const std::string who =
        holder.host.empty() ? nameOf(claim.file) : fmt::format("process {} on {}", holder.pid, holder.host);
    if (livenessOf(holder) != Liveness::Unknown)
        return fail(ErrorKind::Refused, lockFile, "{} (it is {})", busyText, printable(who));
    return fail(ErrorKind::Refused, lockFile, "{} (it is {}; if that has died, its lock lapses within {})", busyText,
                printable(who), formatDuration(lifetime / nanosPerSecond));
}

/// The live leases other than `own`, by name. It removes the dead ones.
Result<std::vector<Claim>> rivalsOf(const Path& own, const Path& lockFile, KernelLock kernelLock, Timestamp diskLag)
{
    std::vector<Claim> rivals;
    for (Claim& claim : CAIRN_TRY(claimsOn(lockFile))) {
        if (claim.file == own)
            continue;
        if (isLive(claim, kernelLock, now() - diskLag))
            rivals.push_back(std::move(claim));
        else
            ::unlink(claim.file.c_str()); // if it stays, the next one finds it dead too
    }
    std::ranges::sort(rivals, {}, &Claim::file);
    return rivals;
}

/// Of those that see each other, the one whose name sorts first waits for the rest to withdraw.
Result<> outlastRivals(const Path& own, const Path& lockFile, KernelLock kernelLock, Timestamp diskLag)
{
    constexpr std::chrono::milliseconds longestPause(256);
    for (std::chrono::milliseconds pause(1);; pause *= 2) {
        const std::vector<Claim> rivals = CAIRN_TRY(rivalsOf(own, lockFile, kernelLock, diskLag));
        if (rivals.empty())
            return {};
        const bool hasPrecedence = own < rivals.front().file;
        if (!hasPrecedence || pause > longestPause)
            return heldBy(lockFile, rivals.front());
        std::this_thread::sleep_for(pause);
    }
}

Timestamp lagOf(const Path& justTouched)
{
    const auto info = realFileSystem().stat(justTouched);
    return info ? now() - info->modified : 0;
}

/// For one who could make no lease, because of `cause`. Those of others still count.
Result<> doWithoutLease(const Path& lockFile, KernelLock kernelLock, const Error& cause)
{
    const bool isTouched = ::utimensat(AT_FDCWD, lockFile.c_str(), nullptr, AT_SYMLINK_NOFOLLOW) == 0;
    const std::vector<Claim> rivals = CAIRN_TRY(rivalsOf({}, lockFile, kernelLock, isTouched ? lagOf(lockFile) : 0));
    if (!rivals.empty())
        return heldBy(lockFile, rivals.front());
    if (kernelLock != KernelLock::Absent)
        return {};
    // Not NoSpace, on which callers go ahead under the lock on a folder: such a file system has none of those either.
    return fail(ErrorKind::Refused, lockFile, "its file system has no locks, and Cairn {}{}", cause.cause,
                cause.kind == ErrorKind::NoSpace ? "; delete any one file there, and try again" : "");
}

} // namespace

Result<std::unique_ptr<Lease>> Lease::take(const Path& lockFile, KernelLock kernelLock)
{
    const Path file = newLeasePath(lockFile, kernelLock);
    // Closed before the others are looked for, since some file systems show a file only from then on.
    if (const auto made = openDescriptor(file, O_WRONLY | O_CREAT | O_EXCL, "cannot create a lease instead"); !made) {
        CAIRN_TRY(doWithoutLease(lockFile, kernelLock, made.error()));
        return nullptr;
    }
    auto lease = std::make_unique<Lease>(file, lagOf(file));
    CAIRN_TRY(outlastRivals(file, lockFile, kernelLock, lease->diskLag()));
    return lease;
}

Lease::Lease(Path file, Timestamp diskLag)
    : m_file(std::move(file))
    , m_diskLag(diskLag)
{
    Heartbeat::shared().add(m_file);
}

Lease::~Lease()
{
    Heartbeat::shared().remove(m_file);
    ::unlink(m_file.c_str());
}

Failure lockIsBusy(const Path& path)
{
    return fail(ErrorKind::Refused, path, "{}", busyText);
}

Failure lockFileIsBusy(const Path& lockFile)
{
    for (const Claim& claim : claimsOn(lockFile).value_or(std::vector<Claim>())) {
        if (isLive(claim, KernelLock::Absent, now()))
            return heldBy(lockFile, claim);
    }
    return lockIsBusy(lockFile);
}

} // namespace cairn
