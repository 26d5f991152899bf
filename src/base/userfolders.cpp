// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/userfolders.h"

#include <cstdlib>

namespace cairn {
namespace {

/// The rules say to ignore a path that is not absolute.
Path pathInEnvironment(const char* variable)
{
    const char* value = std::getenv(variable); // NOLINT(concurrency-mt-unsafe): Cairn never changes its environment
    return value && *value == '/' ? Path(value) : Path();
}

Path userFolder(const char* variable, const char* fallback)
{
    if (const Path chosen = pathInEnvironment(variable); !chosen.empty())
        return chosen / "cairn";
    const Path home = pathInEnvironment("HOME");
    return home.empty() ? home : home / fallback / "cairn";
}

} // namespace

Path userStateFolder()
{
    return userFolder("XDG_STATE_HOME", ".local/state");
}

Path userConfigFolder()
{
    return userFolder("XDG_CONFIG_HOME", ".config");
}

Path userCacheFolder()
{
    return userFolder("XDG_CACHE_HOME", ".cache");
}

} // namespace cairn
