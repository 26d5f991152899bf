// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/address.h"

#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

bool isPlainName(std::string_view name, std::string_view punctuation)
{
    const auto isAllowed = [&](char c) { return isLetter(c) || isDigit(c) || contains(punctuation, {&c, 1}); };
    return !name.empty() && name[0] != '-' && std::ranges::all_of(name, isAllowed);
}

} // namespace

std::string originOf(const Path& path)
{
    return isRemote(path) ? path.native().substr(0, path.native().find('/', sshScheme.size())) : std::string();
}

std::string hostOf(const Path& path)
{
    return Login::parse(originOf(path)).value_or(Login()).host;
}

Path withoutOrigin(const Path& path)
{
    if (!isRemote(path))
        return path;
    const std::string rest = path.native().substr(originOf(path).size());
    if (rest == "/~" || rest.starts_with("/~/"))
        return '.' + rest.substr(2);
    return rest.empty() ? "/" : rest;
}

Path withOrigin(std::string_view origin, const Path& path)
{
    if (origin.empty())
        return path;
    if (path == "/") // which is then the parent of what is in it
        return origin;
    return fmt::format("{}{}{}", origin, path.is_absolute() ? "" : "/", path.native());
}

Result<Login> Login::parse(std::string_view origin)
{
    const auto refuse = [&](std::string_view why) {
        return fail(ErrorKind::Usage, origin, "{}; write ssh://[USER@]HOST[:PORT]/PATH", why);
    };
    std::string_view rest = origin.substr(std::min(origin.size(), sshScheme.size()));
    Login login;
    if (const std::size_t at = rest.rfind('@'); at != std::string_view::npos) {
        login.user = rest.substr(0, at);
        rest.remove_prefix(at + 1);
        if (contains(login.user, ":")) // it is not repeated, since it may be a password
            return fail(ErrorKind::Usage, {}, "an ssh:// address takes no password; ssh will ask for it");
        if (!isPlainName(login.user, "._-@+"))
            return refuse("that is not the name of a user");
    }
    if (const std::size_t colon = rest.rfind(':'); colon != std::string_view::npos && !rest.ends_with(']')) {
        const std::int64_t port = parseInteger(rest.substr(colon + 1)).value_or(0);
        if (port < 1 || port > UINT16_MAX)
            return refuse("a colon after the host must be followed by a port");
        login.port = int(port);
        rest = rest.substr(0, colon);
    }
    const bool isBracketed = rest.starts_with('[') && rest.ends_with(']');
    login.host = isBracketed ? rest.substr(1, rest.size() - 2) : rest;
    if (!isPlainName(login.host, isBracketed ? ":.%" : "._-+"))
        return refuse("that is not the name of a host");
    return login;
}

} // namespace cairn
