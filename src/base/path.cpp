// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/path.h"

#include <algorithm>

namespace cairn {

Path absolutePath(const Path& path)
{
    std::error_code ignored; // only a vanished working folder fails, and opening the path then reports that
    Path result = std::filesystem::absolute(path.empty() ? Path(".") : path, ignored).lexically_normal();
    return result.has_filename() || result == result.root_path() ? result : result.parent_path();
}

bool isWithin(const Path& path, const Path& folder)
{
    const std::string& inner = path.native();
    const std::string& outer = folder.native();
    return inner.starts_with(outer) && (inner.size() == outer.size() || inner[outer.size()] == '/' || outer == "/");
}

Path relativePath(const Path& path, const Path& base)
{
    const std::size_t length = base.native().size();
    if (length > 1 && path.native().size() > length && isWithin(path, base)) // the usual case, and much quicker
        return path.native().substr(length + 1);
    return path.lexically_relative(base);
}

Path rebased(const Path& path, const Path& from, const Path& to)
{
    return path == from ? to : to / relativePath(path, from);
}

std::string nameOf(const Path& path)
{
    return path.native().substr(path.native().rfind('/') + 1);
}

bool staysInside(const Path& relative)
{
    return !relative.empty() && relative.is_relative()
           && std::ranges::none_of(relative, [](const Path& part) { return part == ".." || part == "."; });
}

} // namespace cairn
