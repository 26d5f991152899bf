// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/result.h"

#include <cerrno>
#include <system_error>

namespace cairn {

std::string Error::text() const
{
    return path.empty() ? cause : path.native() + ": " + cause;
}

Failure detail::fail(ErrorKind kind, const Path& path, fmt::string_view format, fmt::format_args arguments)
{
    return Failure(Error{kind, path, fmt::vformat(format, arguments)});
}

Failure systemFailure(int code, const Path& path, std::string_view doing)
{
    ErrorKind kind = ErrorKind::Unreadable;
    if (code == ENOENT || code == ENOTDIR)
        kind = ErrorKind::NotFound;
    else if (code == ENOSPC || code == EDQUOT)
        kind = ErrorKind::NoSpace;
    return fail(kind, path, "{}: {}", doing, std::generic_category().message(code));
}

} // namespace cairn
