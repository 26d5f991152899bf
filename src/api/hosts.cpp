// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/hosts.h"

#include "api/json.h"
#include "base/userfolders.h"

#include <map>

namespace cairn {
namespace {

constexpr int hostsVersion = 1;

struct HostsFile {
    int version = hostsVersion;
    std::map<std::string, HostSettings> hosts;

    CAIRN_FIELDS(version, hosts)
};

Path hostsFile()
{
    return userConfigFolder() / "hosts.json";
}

std::string keyOfHost(const std::string& origin)
{
    return origin.empty() ? "local" : origin;
}

Result<HostsFile> readHosts()
{
    if (userConfigFolder().empty() || !exists(realFileSystem(), hostsFile()).value_or(false))
        return HostsFile();
    const auto damaged = [](const Error& error) {
        return corrupt(hostsFile(), "{}; mend it, or delete it", error.cause);
    };
    const Result<Json> read = readJsonFile(realFileSystem(), hostsFile());
    if (!read)
        return damaged(read.error());
    const Json& document = *read;
    if (integerAt(document, "version") > hostsVersion)
        return fail(ErrorKind::Unsupported, hostsFile(), "a later Cairn wrote it; upgrade to use it");
    auto file = json::Reader(json::Reader::UnknownKeys::Refused).read<HostsFile>(document);
    if (!file)
        return damaged(file.error());
    return file;
}

} // namespace

Result<HostSettings> settingsOfHost(const std::string& origin)
{
    return CAIRN_TRY(readHosts()).hosts[keyOfHost(origin)];
}

Result<> saveSettingsOfHost(const std::string& origin, const HostSettings& settings)
{
    HostsFile file = CAIRN_TRY(readHosts());
    if (std::exchange(file.hosts[keyOfHost(origin)], settings) == settings)
        return {};
    if (userConfigFolder().empty())
        return fail(ErrorKind::Refused, {}, "there is no home folder to remember the settings of a host in");
    CAIRN_TRY(makeFolders(realFileSystem(), userConfigFolder()));
    return writeAtomically(realFileSystem(), hostsFile(), pythonJson(json::Writer()(file)) + '\n');
}

Result<> rememberSbatchOptions(const std::string& origin, const SbatchOptions& options)
{
    HostSettings settings = CAIRN_TRY(settingsOfHost(origin));
    settings.sbatch = lastingAmong(options);
    return saveSettingsOfHost(origin, settings);
}

} // namespace cairn
