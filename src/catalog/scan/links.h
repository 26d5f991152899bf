// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "api/values/run.h"
#include "catalog/scan/foldertree.h"

namespace cairn {

/// The folder that a link leads to, free of links. Nothing if it leads to no folder.
std::optional<Path> linkedFolder(FileSystem& fs, const Path& link);

/// Whether it is named as a link to data or to programs, which may lead to millions of files and to no run.
bool leadsToInput(const Path& link);

/// What refers to other files from directly within one folder.
struct FolderLinks {
    std::vector<Link> links;    ///< for each link and pointer file, every link on its way and then its end
    std::vector<Link> folders;  ///< the links that end at a folder
    std::vector<Link> dangling; ///< with the target as the link spells it
};

/// It passes over links that are named as images, sound or text, of which a data set may have millions.
FolderLinks linksIn(FolderTree& tree, const Path& folder);
/// The links in the few folders above `path`, which may have links in it.
std::vector<Link> linksAbove(FolderTree& tree, const Path& path);

/// `meant` is the checkpoint of the name that it ends in, if there is one.
Error danglingProblem(const Link& link, const Path& meant = {});

} // namespace cairn
