// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/state/lodgers.h"

#include "base/json.h"
#include "catalog/scan/links.h"
#include "catalog/state/runstate.h"

namespace cairn {

Path lodgerFile(const Path& folder)
{
    return stateFolder(folder.parent_path()) / "linked" / (nameOf(folder) + ".json");
}

std::string lodgerText(const Mount& mount)
{
    return pythonJson({{"version", stateVersion}, {"link", pathToJson(relativePath(mount.link, mount.home))}}) + '\n';
}

bool isLodger(FileSystem& fs, const Path& folder)
{
    return exists(fs, lodgerFile(folder)).value_or(false);
}

std::optional<Path> linkToLodger(FileSystem& fs, const Path& folder)
{
    const Json document = readVersionedFile(fs, lodgerFile(folder)).value_or(Json());
    const auto stored = pathFromJson(member(document, "link"));
    if (!stored)
        return std::nullopt;
    Path link = absolutePath(folder.parent_path() / *stored);
    if (link == folder || linkedFolder(fs, link) != folder)
        return std::nullopt;
    return link;
}

std::optional<Path> lodgerAround(FileSystem& fs, const Path& host, const Path& path)
{
    if (path == host || !isWithin(path, host))
        return std::nullopt;
    Path folder = host / *relativePath(path, host).begin();
    if (!isLodger(fs, folder))
        return std::nullopt;
    return folder;
}

} // namespace cairn
