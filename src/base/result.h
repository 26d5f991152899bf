// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/fields.h"
#include "base/path.h"

#include <fmt/format.h>
#include <tl/expected.hpp>

#include <string>

namespace cairn {

enum class ErrorKind {
    Corrupt,     ///< the bytes are damaged or incomplete
    Unsupported, ///< possibly sound, but there is no reader for it, or it is past a limit
    Unreadable,  ///< the system refused to read or write
    NotFound,
    NoSpace, ///< a full disk or quota
    Refused, ///< going on would break a promise
    Usage,   ///< the request makes no sense
    Engine,  ///< LibTorch or the device failed, which says nothing about the file
    Cancelled,
    Disconnected, ///< the other machine could not be reached, or the link to it has ended
};

struct Error {
    ErrorKind kind = ErrorKind::Unreadable;
    Path path;
    std::string cause;
    /// The file is as it should be, but another that it needs is not where it was. That is no reason to remove it.
    bool needsWhatIsElsewhere = false;
    bool isTruncation = false; ///< the file is Corrupt in that it ends too early

    /// "path: cause"
    std::string text() const;

    CAIRN_FIELDS(kind, path, cause, needsWhatIsElsewhere, isTruncation)
};

template <typename T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
public:
    using tl::expected<T, Error>::expected;

    bool failedAs(ErrorKind kind) const { return !this->has_value() && this->error().kind == kind; }

    /// The value, moved out. Only for a result that has one.
    T take() &&
    {
        if constexpr (!std::is_void_v<T>)
            return std::move(**this);
    }
};

using Failure = tl::unexpected<Error>;

namespace detail {
Failure fail(ErrorKind kind, const Path& path, fmt::string_view format, fmt::format_args arguments);

/// Old versions of fmt have only the conversion, and new ones warn of it.
template <typename Format>
fmt::string_view textOf(const Format& format)
{
    if constexpr (requires { format.get(); })
        return format.get();
    else
        return format;
}
} // namespace detail

template <typename... Args>
Failure fail(ErrorKind kind, const Path& path, fmt::format_string<Args...> format, Args&&... arguments)
{
    return detail::fail(kind, path, detail::textOf(format), fmt::make_format_args(arguments...));
}

template <typename... Args>
Failure corrupt(const Path& path, fmt::format_string<Args...> format, Args&&... arguments)
{
    return detail::fail(ErrorKind::Corrupt, path, detail::textOf(format), fmt::make_format_args(arguments...));
}

/// For a file that ends too early. The cause begins with "truncated: ".
template <typename... Args>
Failure truncated(const Path& path, fmt::format_string<Args...> format, Args&&... arguments)
{
    Failure failure =
        detail::fail(ErrorKind::Corrupt, path, detail::textOf(format), fmt::make_format_args(arguments...));
    failure.value().cause.insert(0, "truncated: ");
    failure.value().isTruncation = true;
    return failure;
}

/// The error for an `errno` value met while `doing` something, such as "cannot open".
Failure systemFailure(int code, const Path& path, std::string_view doing);

} // namespace cairn

#define CAIRN_JOIN_TOKENS(a, b) a##b
#define CAIRN_JOIN(a, b) CAIRN_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator
#define CAIRN_TRY_AS(name, ...)                                                                                        \
    __extension__({                                                                                                    \
        auto name = (__VA_ARGS__);                                                                                     \
        if (!name) [[unlikely]]                                                                                        \
            return ::cairn::Failure(std::move(name.error()));                                                          \
        std::move(name).take();                                                                                        \
    })
// NOLINTEND(bugprone-macro-parentheses)

/// Yields the value of a Result, or returns its error from the enclosing function.
/// Not for use inside a braced initializer, where GCC leaks the members already built.
#define CAIRN_TRY(...) CAIRN_TRY_AS(CAIRN_JOIN(attempt, __COUNTER__), __VA_ARGS__)
