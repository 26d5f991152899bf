// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <deque>

namespace cairn {

/// Several sources, one after another. There is at least one.
SourcePtr joinedSource(std::vector<SourcePtr> parts);

SourcePtr zerosSource(std::uint64_t size, Path path);

/// The chunks of one save. Each takes memory while it is open, so the oldest are closed as others open.
class ChunkSources : public std::enable_shared_from_this<ChunkSources> {
public:
    using Opener = std::function<Result<SourcePtr>()>;

    explicit ChunkSources(std::size_t mostOpen)
        : m_mostOpen(mostOpen)
    {
    }

    /// The first `size` bytes of what `open` gives. verify() reads them, unless that has been done.
    SourcePtr add(Path path, std::uint64_t size, Opener open);

private:
    class Chunk;

    std::size_t m_mostOpen;
    std::deque<std::weak_ptr<Chunk>> m_open;
};

} // namespace cairn
