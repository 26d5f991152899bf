// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/permissions.h"

#include "base/descriptor.h"

#include <sys/stat.h>
#include <sys/xattr.h>

namespace cairn {
namespace {

constexpr const char* accessAcl = "system.posix_acl_access";
constexpr const char* defaultAcl = "system.posix_acl_default";
constexpr auto sameOwner = static_cast<uid_t>(-1);

/// Under another group, people move between "group" and "others", so each gets only what both had.
mode_t modeForAnotherGroup(mode_t mode)
{
    const mode_t common = (mode >> 3) & mode & S_IRWXO;
    return (mode & (S_ISVTX | S_IRWXU)) | (common << 3) | common;
}

bool meansNoAcl(int code)
{
    return code == ENODATA || meansUnsupported(code);
}

/// Empty if the folder has none, and nothing if that cannot be told.
std::optional<std::string> readAcl(const Path& folder, const char* kind)
{
    const ssize_t size = ::getxattr(folder.c_str(), kind, nullptr, 0);
    if (size < 0)
        return meansNoAcl(errno) ? std::optional(std::string()) : std::nullopt;
    std::string acl(size, '\0');
    if (::getxattr(folder.c_str(), kind, acl.data(), acl.size()) != size)
        return std::nullopt;
    return acl;
}

/// An empty `acl` removes the one that the folder inherited from its parent.
bool writeAcl(const Descriptor& folder, const char* kind, const std::string& acl)
{
    if (!acl.empty())
        return ::fsetxattr(folder.get(), kind, acl.data(), acl.size(), 0) == 0;
    const bool hasNone = ::fgetxattr(folder.get(), kind, nullptr, 0) < 0 && meansNoAcl(errno);
    return hasNone || ::fremovexattr(folder.get(), kind) == 0;
}

} // namespace

void copyPermissions(const Path& path, const FileInfo& like)
{
    if (::chown(path.c_str(), like.owner, like.group) != 0)
        std::ignore = ::chown(path.c_str(), sameOwner, like.group);
    // The result of chown() does not tell: it may be refused where the group is right already, or be ignored.
    struct stat status{};
    const bool hasGroup = ::stat(path.c_str(), &status) == 0 && status.st_gid == like.group;
    ::chmod(path.c_str(), hasGroup ? like.mode : modeForAnotherGroup(like.mode));
}

void copyFolderPermissions(const Path& folder, const Path& like, const FileInfo& model)
{
    const auto opened = openDescriptor(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, "cannot open");
    if (!opened)
        return;
    if (::fchown(opened->get(), model.owner, model.group) != 0)
        std::ignore = ::fchown(opened->get(), sameOwner, model.group);
    struct stat status{};
    const bool hasGroup = ::fstat(opened->get(), &status) == 0 && status.st_gid == model.group;

    // An ACL's entry for the owning group means something else under another group.
    const auto inherited = hasGroup ? readAcl(like, defaultAcl) : std::nullopt;
    writeAcl(*opened, defaultAcl, inherited.value_or(""));

    // With an ACL the mode does not say who has access, so a folder that cannot have the same ACL stays private.
    const auto access = readAcl(like, accessAcl);
    const bool aclFits = access && (hasGroup || access->empty());
    if (!aclFits || !writeAcl(*opened, accessAcl, *access))
        return;
    const mode_t mode = hasGroup ? model.mode : modeForAnotherGroup(model.mode);
    ::fchmod(opened->get(), mode | S_IRWXU);
}

} // namespace cairn
