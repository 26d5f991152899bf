// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/encoding.h"
#include "base/userfolders.h"
#include "catalog/layouts/declaration.h"
#include "catalog/layouts/layout.h"

#include <unistd.h>

#include <algorithm>
#include <mutex>

namespace cairn {
namespace {

void addLayoutFile(FileSystem& fs, const Path& file, OwnLayouts& own)
{
    if (const auto layouts = readLayouts(fs, file))
        own.layouts.insert(own.layouts.begin(), layouts->begin(), layouts->end());
    else
        own.problems.push_back(layouts.error());
}

OwnLayouts layoutsInConfigFolder(FileSystem& fs)
{
    OwnLayouts own;
    if (userConfigFolder().empty())
        return own;
    const Path folder = userConfigFolder() / "layouts";
    std::vector<DirEntry> entries = fs.list(folder).value_or(std::vector<DirEntry>());
    std::ranges::sort(entries, std::greater(), &DirEntry::name);
    for (const DirEntry& entry : entries) {
        if (!entry.name.starts_with('.') && (entry.name.ends_with(".yaml") || entry.name.ends_with(".yml")))
            addLayoutFile(fs, folder / entry.name, own);
    }
    return own;
}

/// On a shared disk, a stranger must not be able to declare what may be deleted beneath a folder that anyone can write.
bool isTrusted(FileSystem& fs, const Path& file, const FileInfo& info)
{
    return info.owner == ::geteuid() || info.owner == fs.stat(file.parent_path()).value_or(FileInfo()).owner;
}

const OwnLayouts& layoutsFrom(FolderTree& tree, const Path& folder)
{
    if (const auto known = tree.ownLayouts.find(folder.native()); known != tree.ownLayouts.end())
        return known->second;
    OwnLayouts own =
        folder.has_relative_path() ? layoutsFrom(tree, folder.parent_path()) : layoutsInConfigFolder(tree.fs());
    const Path file = folder / layoutFileName;
    if (const auto info = tree.fs().stat(file); info && isTrusted(tree.fs(), file, *info))
        addLayoutFile(tree.fs(), file, own);
    return tree.ownLayouts[folder.native()] = std::move(own);
}

} // namespace

const std::vector<Declaration>& builtInLayouts()
{
    static const std::vector<Declaration> layouts = parseDeclarations(
#include "builtin.yaml.inc"
                                                        , "builtin.yaml", true)
                                                        .value();
    return layouts;
}

Result<std::vector<const Declaration*>> readLayouts(FileSystem& fs, const Path& file)
{
    return layoutsInText(CAIRN_TRY(readTextFile(fs, file, largestLayoutFile)), file);
}

Result<std::vector<const Declaration*>> layoutsInText(const std::string& text, const Path& file)
{
    // Scans on any thread point at these, so they are kept, once for each text.
    static std::mutex mutex;
    static std::map<std::string, std::vector<Declaration>> known;

    const std::scoped_lock lock(mutex);
    if (!known.contains(text))
        known.emplace(text, CAIRN_TRY(parseDeclarations(text, file)));
    std::vector<const Declaration*> layouts;
    for (const Declaration& declaration : known.at(text))
        layouts.push_back(&declaration);
    return layouts;
}

const OwnLayouts& ownLayoutsFor(FolderTree& tree, const Path& folder)
{
    // The listing spares a look at the disk for each folder.
    const bool hasOwnFile = tree.find(folder, layoutFileName) != nullptr;
    return layoutsFrom(tree, hasOwnFile ? folder : folder.parent_path());
}

} // namespace cairn
