// SPDX-License-Identifier: GPL-3.0-or-later
#include "api/values/location.h"

#include "api/values/address.h"
#include "base/suffixes.h"
#include "base/text.h"

#include <algorithm>

namespace cairn {
namespace {

bool isNameOfRemote(std::string_view name)
{
    const auto isAllowed = [](char c) { return isLetter(c) || isDigit(c) || contains("_-.+@ ", {&c, 1}); };
    return !name.empty() && name[0] != '-' && std::ranges::all_of(name, isAllowed);
}

} // namespace

Result<ArchiveLocation> ArchiveLocation::parse(std::string_view text)
{
    if (text.empty())
        return fail(ErrorKind::Usage, {}, "say where the archive is: a folder, or rclone:REMOTE:PATH");
    if (isRemote(text))
        return fail(
            ErrorKind::Usage, text,
            "an archive is on the machine of its checkpoints; to reach another by SSH, give rclone an sftp remote");
    if (!namesRemote(text)) {
        const std::string_view first = text.substr(0, text.find('/'));
        if (contains(first, ":"))
            return fail(ErrorKind::Usage, {},
                        "an archive is a folder or rclone:REMOTE:PATH; begin a folder that has a colon with ./");
        return ArchiveLocation{{}, absolutePath(text)};
    }

    text.remove_prefix(text.find(':') + 1);
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos || !isNameOfRemote(text.substr(0, colon)))
        return fail(ErrorKind::Usage, {},
                    "write rclone:REMOTE:PATH, with the bare name of a remote from rclone config");
    const Path path = Path(text.substr(colon + 1)).lexically_normal();
    return ArchiveLocation{std::string(text.substr(0, colon)), path.has_filename() ? path : path.parent_path()};
}

std::string ArchiveLocation::text() const
{
    return remote.empty() ? path.native() : fmt::format("rclone:{}:{}", remote, path.native());
}

ArchiveLocation ArchiveLocation::operator/(const Path& name) const
{
    return {remote, name.empty() || name == "." ? path : path / name};
}

ArchiveLocation ArchiveLocation::cutAt(int depth) const
{
    ArchiveLocation cut{remote};
    bool isInside = false;
    for (const Path& name : path) {
        if (isInside && depth-- == 0)
            break;
        cut.path /= name;
        isInside = isInside || name.native().ends_with(archiveSuffix);
    }
    return cut;
}

bool liesInArchive(const Path& path)
{
    return path.native().ends_with(archiveSuffix) || contains(path.native(), fmt::format("{}/", archiveSuffix));
}

} // namespace cairn
