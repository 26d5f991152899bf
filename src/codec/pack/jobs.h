// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <vector>

namespace cairn::pack {

/// Of things with an `offset` and a `size` that follow each other without gaps.
template <typename T>
std::uint64_t sizeOf(std::span<const T> pieces)
{
    return pieces.back().offset + pieces.back().size - pieces.front().offset;
}

/// Groups them into runs that are worth handing to a thread, and to one call of write().
template <typename T>
std::vector<std::span<const T>> jobsOf(std::span<const T> pieces, std::uint64_t jobSize = 512 * KiB)
{
    std::vector<std::span<const T>> jobs;
    while (!pieces.empty()) {
        std::size_t count = 1;
        while (count < pieces.size() && sizeOf(pieces.first(count)) < jobSize)
            ++count;
        jobs.push_back(pieces.first(count));
        pieces = pieces.subspan(count);
    }
    return jobs;
}

} // namespace cairn::pack
