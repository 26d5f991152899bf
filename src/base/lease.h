// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/filesystem.h"

namespace cairn {

/// What the kernel's lock on a lock file is worth to the process that asked for it.
enum class KernelLock {
    Absent,   ///< the file system has no locks
    Doubtful, ///< granted, but it may exclude nobody
    Local,    ///< granted on one of this machine's own disks, where it excludes all who are not coming over a network
};

/// A claim to a lock file that needs no help from the kernel: a file beside it, whose name says who made it.
/// Each contender makes its own and then looks for others, so of any two, at least one sees the other.
class Lease {
public:
    /// Refused if another lease is live. Removes those that are not.
    /// Null if no lease can be made, as on a full disk, but the kernel's lock can stand in.
    static Result<std::unique_ptr<Lease>> take(const Path& lockFile, KernelLock kernelLock);

    /// Takes charge of a lease file that exists, and keeps it fresh until it removes it.
    Lease(Path file, Timestamp diskLag);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    /// How far the clock that stamped the lease is behind ours.
    Timestamp diskLag() const { return m_diskLag; }

private:
    Path m_file;
    Timestamp m_diskLag;
};

/// The refusal for a lock that someone else has.
Failure lockIsBusy(const Path& path);
/// The same, naming the holder if a lease beside `lockFile` does.
Failure lockFileIsBusy(const Path& lockFile);

} // namespace cairn
