// SPDX-License-Identifier: GPL-3.0-or-later
#include "catalog/scan/links.h"

#include "base/text.h"
#include "catalog/scan/pointers.h"
#include "formats/roles.h"

#include <algorithm>

namespace cairn {
namespace {

/// Resolves a path as the system does, but notes each link that it passes: removing any of them would break it.
class Resolver {
public:
    Resolver(FileSystem& fs, Path realFolder)
        : place(std::move(realFolder))
        , m_fs(fs)
    {
    }

    Result<> follow(const Path& path)
    {
        for (const Path& part : path) {
            if (part == "..")
                place = place.parent_path();
            else if (part.is_absolute())
                place = part;
            else if (!part.empty() && part != ".")
                CAIRN_TRY(enter(place / part));
        }
        return {};
    }

    Path place;
    FileType type = FileType::Folder;
    std::vector<Path> passed;

private:
    Result<> enter(const Path& next)
    {
        constexpr std::size_t mostLinks = 40; // as the kernel allows
        if (const FileType found = CAIRN_TRY(m_fs.stat(next)).type; found != FileType::Link) {
            place = next;
            type = found;
            return {};
        }
        if (passed.size() == mostLinks)
            return fail(ErrorKind::NotFound, next, "it is a loop of links");
        passed.push_back(next);
        type = FileType::Folder;
        return follow(CAIRN_TRY(m_fs.readLink(next)));
    }

    FileSystem& m_fs;
};

bool isNamedAsData(std::string_view name)
{
    return isOneOf(extensionOf(name), {"jpg", "jpeg", "png", "gif", "webp", "bmp", "tif", "tiff", "wav", "flac", "mp3",
                                       "mp4", "xml", "parquet", "arrow", "log", "py", "so"});
}

bool isNamedForServing(std::string_view name)
{
    return hasWord(name, {"deploy", "deployed", "deployment", "serve", "serving", "prod", "production", "staging",
                          "release", "releases", "current", "best", "latest", "links", "models"});
}

/// Adds what lies on the way from `realFolder` along `path`, as referred to by `referrer`.
Result<Resolver> addWay(FileSystem& fs, const Path& realFolder, const Path& path, const Path& referrer,
                        std::vector<Link>& links)
{
    Resolver resolver(fs, realFolder);
    const Result<> followed = resolver.follow(path);
    for (const Path& link : resolver.passed) {
        if (link != realFolder / referrer.filename())
            links.push_back({referrer, link});
    }
    CAIRN_TRY(followed);
    links.push_back({referrer, resolver.place});
    return resolver;
}

} // namespace

std::optional<Path> linkedFolder(FileSystem& fs, const Path& link)
{
    auto target = fs.resolve(link);
    if (!target || fs.stat(*target).value_or(FileInfo()).type != FileType::Folder)
        return std::nullopt;
    return std::move(*target);
}

bool leadsToInput(const Path& link)
{
    const std::string name = nameOf(link);
    return name.starts_with('.') || isNamedAsData(name)
           || hasWord(name, {"data", "dataset", "datasets", "images", "cache", "venv", "env", "lib", "bin"});
}

FolderLinks linksIn(FolderTree& tree, const Path& folder)
{
    FileSystem& fs = tree.fs();
    FolderLinks found;
    Path realFolder;
    for (const DirEntry& entry : tree.list(folder)) {
        const bool isLink = entry.info.type == FileType::Link && !isNamedAsData(entry.name);
        if (!isLink && !mayBePointer(entry))
            continue;
        if (realFolder.empty())
            realFolder = fs.resolve(folder).value_or(folder);
        const Path path = folder / entry.name;
        if (!isLink) {
            for (const std::string& name : readPointer(fs, path).value_or(Pointer()).names)
                std::ignore = addWay(fs, realFolder, name, path, found.links);
            continue;
        }
        const auto way = addWay(fs, realFolder, entry.name, path, found.links);
        const bool mayMatter = hasCheckpointExtension(entry.name) || extensionOf(entry.name).empty();
        if (way && way->type == FileType::Folder)
            found.folders.push_back({path, way->place});
        else if (way.failedAs(ErrorKind::NotFound) && mayMatter)
            found.dangling.push_back({path, fs.readLink(path).value_or(Path())});
    }
    return found;
}

std::vector<Link> linksAbove(FolderTree& tree, const Path& path)
{
    constexpr int levels = 3;
    std::vector<Link> links;
    Path folder = path;
    for (int level = 0; level < levels && folder.has_relative_path(); ++level) {
        folder = folder.parent_path();
        std::ranges::move(linksIn(tree, folder).links, std::back_inserter(links));
        for (const DirEntry& entry : tree.list(folder)) {
            const Path neighbour = folder / entry.name;
            if (entry.info.type == FileType::Folder && isNamedForServing(entry.name) && !isWithin(path, neighbour))
                std::ranges::move(linksIn(tree, neighbour).links, std::back_inserter(links));
        }
    }
    return links;
}

Error danglingProblem(const Link& link, const Path& meant)
{
    std::string cause = fmt::format("it is a link to {}, which is not there", link.target.native());
    if (!meant.empty())
        cause += fmt::format("; it may mean {}", relativePath(meant, link.path.parent_path()).native());
    return {ErrorKind::NotFound, link.path, std::move(cause)};
}

} // namespace cairn
