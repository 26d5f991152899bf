// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <map>

namespace cairn {

class Allowance;

struct ZipMember {
    /// Its uncompressed bytes. verify() checks the CRC, at no cost for what was already read in order.
    SourcePtr data;
    std::uint64_t position = 0;
    bool hasCrc = true;

    /// Frees the decoder that a partial read left. The member can still be read.
    void release() const;
};

using ZipIndex = std::map<std::string, ZipMember, std::less<>>;

/// Reads the central directory of a zip or zip64 archive, and nothing else. Folder entries are left out.
Result<ZipIndex> readZipIndex(const SourcePtr& archive, Allowance& allowance, const Task& task);

/// The members in the order in which they are stored.
std::vector<std::pair<std::string, ZipMember>> membersByPosition(const ZipIndex& index);

} // namespace cairn
