// SPDX-License-Identifier: GPL-3.0-or-later
#include "base/reflink.h"

#include "base/buffer.h"
#include "base/descriptor.h"
#include "base/digest.h"

#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace cairn::reflink {
namespace {

constexpr int forSharing = O_RDONLY | O_NOATIME | O_NONBLOCK | O_NOFOLLOW;

/// Returns how many bytes are now shared.
Result<std::uint64_t> shareRange(const Descriptor& original, const Descriptor& copy, const Path& name,
                                 std::uint64_t offset, std::uint64_t length)
{
    Buffer buffer;
    auto* range = reinterpret_cast<file_dedupe_range*>(
        buffer.room(sizeof(file_dedupe_range) + sizeof(file_dedupe_range_info)).data());
    range->src_offset = offset;
    range->src_length = length;
    range->dest_count = 1;
    file_dedupe_range_info& target = range->info[0];
    target.dest_fd = copy.get();
    target.dest_offset = offset;

    const int status = ::ioctl(original.get(), FIDEDUPERANGE, range) == 0 ? target.status : -errno;
    if (status == FILE_DEDUPE_RANGE_DIFFERS)
        return fail(ErrorKind::Refused, name, "it is no longer the same as its original, and stays as it is");
    if (status == -EOPNOTSUPP || status == -ENOTTY || status == -EXDEV)
        return fail(ErrorKind::Unsupported, name, "its file system has no reflinks");
    if (status < 0)
        return systemFailure(-status, name, "cannot share its blocks");
    return target.bytes_deduped;
}

} // namespace

/// A file system that has reflinks refuses the file as its own copy, but in other words. An empty range reaches none.
Result<> probe(const Path& file)
{
    const Descriptor opened = CAIRN_TRY(openDescriptor(file, forSharing, "cannot open"));
    const auto shared = shareRange(opened, opened, file, 0, 1);
    return shared.failedAs(ErrorKind::Unsupported) ? Failure(shared.error()) : Result<>();
}

Result<> share(const Path& original, const Path& copy)
{
    constexpr std::uint64_t mostAtOnce = 16 * MiB; // the limit of some kernels
    const Descriptor from = CAIRN_TRY(openDescriptor(original, forSharing, "cannot open"));
    const Descriptor to = CAIRN_TRY(openDescriptor(copy, forSharing, "cannot open"));
    const auto size = std::uint64_t(std::max<off_t>(::lseek(from.get(), 0, SEEK_END), 0));
    for (std::uint64_t offset = 0; offset < size;) {
        const std::uint64_t shared = CAIRN_TRY(shareRange(from, to, copy, offset, std::min(size - offset, mostAtOnce)));
        if (shared == 0) // some file systems leave out a last, partial block
            break;
        offset += shared;
    }
    return {};
}

std::string sharedExtents(const Path& file)
{
    constexpr std::uint32_t extentsAtOnce = 256;
    const auto opened = openDescriptor(file, forSharing, "cannot open");
    Buffer buffer;
    auto* map = reinterpret_cast<fiemap*>(buffer.room(sizeof(fiemap) + extentsAtOnce * sizeof(fiemap_extent)).data());
    map->fm_extent_count = extentsAtOnce;

    FastDigest digest;
    std::uint64_t shift = UINT64_MAX; // from the place in the file to that on the disk, so adjoining extents are one
    while (opened) {
        map->fm_length = FIEMAP_MAX_OFFSET - map->fm_start;
        if (::ioctl(opened->get(), FS_IOC_FIEMAP, map) != 0 || map->fm_mapped_extents == 0)
            break;
        for (const fiemap_extent& extent : std::span(&map->fm_extents[0], map->fm_mapped_extents)) {
            if ((extent.fe_flags & FIEMAP_EXTENT_SHARED) == 0)
                return {};
            if (const std::uint64_t own = extent.fe_physical - extent.fe_logical; std::exchange(shift, own) != own)
                digest.add(fmt::format("{}:{} ", extent.fe_logical, extent.fe_physical));
            if ((extent.fe_flags & FIEMAP_EXTENT_LAST) != 0)
                return digest.hex();
            map->fm_start = extent.fe_logical + extent.fe_length;
        }
    }
    return {};
}

} // namespace cairn::reflink
