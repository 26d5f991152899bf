// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "base/bytesource.h"

#include <deque>
#include <mutex>

namespace cairn {

/// Several sources, one after another. There is at least one.
SourcePtr joinedSource(std::vector<SourcePtr> parts);

SourcePtr zerosSource(std::uint64_t size, Path path);

/// The chunks of one save. Each takes memory while it is open, so those read longest ago are closed as others open.
class ChunkSources : public std::enable_shared_from_this<ChunkSources> {
public:
    using Opener = std::function<Result<SourcePtr>()>;

    explicit ChunkSources(std::size_t mostOpen)
        : m_mostOpen(mostOpen)
    {
    }

    /// The first `size` bytes of what `open` gives. verify() reads them, unless that has been done.
    /// `isIndependent` says that `open` and what it gives share nothing with other chunks that a thread could disturb.
    SourcePtr add(Path path, std::uint64_t size, Opener open, bool isIndependent = false);

private:
    class Chunk;
    struct Opened {
        std::size_t chunk;
        SourcePtr data;
    };

    /// What a chunk left here, if it is still open.
    SourcePtr borrow(std::size_t chunk);
    void giveBack(Opened opened);

    std::size_t m_mostOpen;
    std::size_t m_added = 0;
    std::mutex m_mutex; ///< guards m_open
    std::deque<Opened> m_open;
};

} // namespace cairn
