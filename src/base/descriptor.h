// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/result.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace cairn {

/// Owns an open file. Only for the code behind realFileSystem().
class Descriptor {
public:
    explicit Descriptor(int number)
        : m_number(number)
    {
    }
    Descriptor(Descriptor&& other) noexcept
        : m_number(other.release())
    {
    }
    ~Descriptor()
    {
        if (m_number >= 0)
            ::close(m_number);
    }

    int get() const { return m_number; }
    int release() { return std::exchange(m_number, -1); }

private:
    int m_number;
};

/// Scratch disks are purged by access time, and their sites forbid renewing it. O_NONBLOCK is for named pipes, whose
/// opening would wait for a writer.
inline constexpr int forReading = O_RDONLY | O_NOATIME | O_NONBLOCK;

/// With O_NOATIME in `flags`, it does without where that is not allowed, as for another user's file.
inline Result<Descriptor> openDescriptor(const Path& path, int flags, std::string_view doing)
{
    const int number = static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC, 0666)));
    if (number >= 0)
        return Descriptor(number);
    if (errno == EPERM && (flags & O_NOATIME) != 0)
        return openDescriptor(path, flags & ~O_NOATIME, doing);
    return systemFailure(errno, path, doing);
}

/// Whether an `errno` value is one of the ways in which a file system says that it lacks an operation.
constexpr bool meansUnsupported(int code)
{
    return code == ENOSYS || code == EOPNOTSUPP || code == EINVAL;
}

} // namespace cairn
