// SPDX-License-Identifier: GPL-3.0-or-later
#include "operations/archive/manifest.h"

#include "api/json.h"
#include "journal/treestate.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

bool isPlainPath(const Path& path)
{
    const auto isOdd = [](const Path& name) {
        return name.empty() || name == "." || name == ".." || name == stateFolderName;
    };
    return !path.empty() && path.is_relative() && path.native().find('\0') == std::string::npos
           && std::ranges::none_of(path, isOdd);
}

} // namespace

std::uint64_t Manifest::bytes() const
{
    std::uint64_t total = 0;
    for (const ManifestEntry& entry : entries)
        total += entry.bytes;
    return total;
}

Timestamp Manifest::modified() const
{
    Timestamp newest = 0;
    for (const ManifestEntry& entry : entries)
        newest = std::max(newest, entry.folder ? 0 : entry.modified);
    return newest;
}

std::string textOf(const Manifest& manifest)
{
    return pythonJson(json::Writer()(manifest)) + '\n';
}

Result<Manifest> parseManifest(std::string_view text, const Path& file)
{
    const Json document = CAIRN_TRY(parseJson(text, file));
    if (integerAt(document, "version") > manifestVersion)
        return fail(ErrorKind::Unsupported, file, "a later Cairn wrote it; upgrade to use it");
    auto manifest = json::Reader(json::Reader::UnknownKeys::Ignored).read<Manifest>(document);
    if (!manifest)
        return corrupt(file, "it is not a manifest: {}", manifest.error().cause);

    const std::set<Path> parts(manifest->parts.begin(), manifest->parts.end());
    std::set<Path> listed;
    for (const ManifestEntry& entry : manifest->entries) {
        if (!isPlainPath(entry.path) || !liesInAny(entry.path, parts) || !listed.insert(entry.path).second)
            return corrupt(file, "it lists '{}', which can be no part of the checkpoint", entry.path.native());
    }
    const auto isSeparate = [&](const Path& part) {
        return listed.contains(part) && !liesInAny(part.parent_path(), parts);
    };
    if (!parts.contains(manifest->checkpoint) || parts.size() != manifest->parts.size()
        || !std::ranges::all_of(parts, isSeparate))
        return corrupt(file, "it does not list the parts of a checkpoint");
    return manifest;
}

} // namespace cairn
