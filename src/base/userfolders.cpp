// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/userfolders.h"

#include <cstdlib>

namespace cairn {
namespace {

/// The rules say to ignore a path that is not absolute.
Path pathInEnvironment(const char* variable)
{
    const std::string value = environmentVariable(variable);
    return value.starts_with('/') ? Path(value) : Path();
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

Path userJobsFolder()
{
    if (const Path chosen = pathInEnvironment("CAIRN_JOBS_DIR"); !chosen.empty())
        return absolutePath(chosen);
    const Path state = userStateFolder();
    return state.empty() ? state : absolutePath(state / "jobs");
}

std::string environmentVariable(const char* name)
{
    const char* value = std::getenv(name); // NOLINT(concurrency-mt-unsafe): no variable changes once there are threads
    return value ? value : "";
}

Path userCacheFolder()
{
    const Path chosen = pathInEnvironment("CAIRN_CACHE_DIR");
    return chosen.empty() ? userFolder("XDG_CACHE_HOME", ".cache") : chosen;
}

} // namespace cairn
